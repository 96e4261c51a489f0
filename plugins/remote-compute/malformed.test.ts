import fc from 'fast-check'
import { expect, test } from 'vitest'
import { mangled } from '../../test/support/fuzz/values.ts'
import { readPoll } from './jobs/evidence.ts'
import { judge } from './jobs/verdict.ts'
import { CutOff, Reader } from './ssh/reader.ts'

test.each(['none', 'slurm'])('no noise in a poll turns a failure into a success, with scheduler %s', (scheduler) => {
  const job = { job_id: 'job_1', scheduler, scheduler_id: '7', resources: {}, tasks: [] }
  const statusAfter = (poll: string) => judge(job, readPoll(poll)(job)).status
  const failed = 'folder|job_1|7|\nstarted|job_1|0|7\nexit|job_1|0|3\naccounting|off\n'
  expect(statusAfter(failed)).toBe('failed')
  expect(statusAfter(failed.replace('|0|3', '|0|0'))).toBe('succeeded')
  fc.assert(
    fc.property(mangled(failed, ['|', 'record|7|', 'exit|job_1|']), (poll) => statusAfter(poll) !== 'succeeded'),
  )
})

test('a field is read the same however its bytes arrive, and never without its end', async () => {
  const text = fc.string({ unit: fc.constantFrom('e', 'en', 'é', '🧬', '\0') })
  await fc.assert(
    fc.asyncProperty(text, text, fc.integer({ min: 1, max: 9 }), async (field, rest, size) => {
      const bytes = Buffer.from(`${field}end${rest}`)
      const reader = new Reader(
        (async function* () {
          for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size)
        })(),
      )
      expect(await reader.until('end')).toBe(field)
      await expect(reader.until('end')).rejects.toBeInstanceOf(CutOff)
    }),
  )
})
