import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import type { Session } from 'labhost'
import { expect, test } from 'vitest'
import { SecretBroker } from '../../../core/policy/secrets.ts'
import { tempFolder } from '../../../test/support/host.ts'
import { MaskedFile, maskFile } from './masked-file.ts'

const secret = 'é9-hunter🧬é9'
const session = { id: 'ses_1' } as Session
const newMasker = () => ({ secrets: new SecretBroker({ secrets: {} }, () => {}), session })

test('a file ends up masked, however it is cut into pieces and whenever the secret is learnt', () => {
  const file = join(tempFolder(), 'output.txt')
  const words = fc.array(fc.constantFrom(` ${secret}`, ' é9-hun', ' é', '\n', ' plain'), { minLength: 1 })
  fc.assert(
    fc.property(words, fc.integer({ min: 1, max: 20 }), fc.nat(), (chosen, size, when) => {
      const text = chosen.join('')
      const pieces = text.match(new RegExp(`.{1,${size}}`, 'gsu'))
      const masker = newMasker()
      const masked = new MaskedFile(file, masker)
      writeFileSync(file, '')
      const early = pieces.splice(0, when % (pieces.length + 1))
      for (const piece of early) masked.append(piece)
      masker.secrets.learn(session, secret)
      maskFile(file, masker)
      for (const piece of pieces) masked.append(piece)
      expect(readFileSync(file, 'utf8')).toBe(text.replaceAll(secret, '[redacted]'))
    }),
  )
})

test.each([1, 5, 11])('a secret that starts %i bytes before the end of a chunk is masked', (bytes) => {
  const before = '.'.repeat(2 ** 20 - bytes)
  const file = join(tempFolder({ 'output.txt': `${before}${secret}!` }), 'output.txt')
  const masker = newMasker()
  masker.secrets.learn(session, secret)
  maskFile(file, masker)
  expect(readFileSync(file, 'utf8').slice(before.length)).toBe('[redacted]!')
})
