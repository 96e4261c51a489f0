import fc from 'fast-check'
import { expect, test } from 'vitest'
import { mapStrings, maskSecrets, maskValues, showInFull } from './masking.ts'
import { clip } from './wording.ts'

test.each([
  ['curl -H "Authorization: Bearer abc.def-123"', 'curl -H "Authorization: Bearer [redacted]"'],
  ['DB_PASSWORD="two words" run', 'DB_PASSWORD=[redacted] run'],
  ['tool --api-key=abc; ls', 'tool --api-key=[redacted]; ls'],
  [`use sk-${'a'.repeat(20)}`, 'use [redacted]'],
  ['https://me:hunter2@example.test/', 'https://me:[redacted]@example.test/'],
  ['grep key data.csv', 'grep key data.csv'],
  ['if token == 3', 'if token == 3'],
  ['TOKEN="$(curl example.test)"', 'TOKEN="$(curl example.test)"'],
])('%s is shown as %s', (text, shown) => expect(maskSecrets(text)).toBe(shown))

test('long runs of awkward text are masked without stalling', () => {
  for (const unit of ['a', 'key=', '://', 'a-', 'Bearer ', 'key="'])
    expect(maskSecrets(unit.repeat(200_000)).length).toBeGreaterThan(0)
})

test('no four characters of a known value survive, wherever the text was cut', () => {
  const secret = fc.stringMatching(/^[A-Z0-9]{8,20}$/)
  fc.assert(
    fc.property(secret, fc.integer({ min: 1, max: 40 }), (value, length) => {
      expect(maskValues(clip(`key is ${value}, you see`, length), [value])).not.toContain(value.slice(0, 4))
    }),
  )
})

test("a short secret does not corrupt the host's own fields or an image", () => {
  const record = { status: 'error', cell_id: 'cell_0000000000001234', data: { 'image/png': 'AA1234AA' } }
  const mask = (text: string) => maskValues(text, ['error', '1234'])
  expect(mapStrings({ ...record, text: 'error 1234' }, mask)).toEqual({ ...record, text: '[redacted] [redacted]' })
})

test.each([
  `echo "KEY=" ; rm x ; echo "`,
  `echo 'KEY="'; rm x; echo '"'`,
  'token=os.system("rm x")',
  'a://b:;reboot;@c',
])('an approver sees all the code in %s', (code) =>
  expect(showInFull({ code, other: 'KEY="abc" run' })).toEqual({ code, other: 'KEY=[redacted] run' }),
)
