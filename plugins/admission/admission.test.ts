import { defineMethod, definePlugin, z } from 'labhost'
import { expect, test } from 'vitest'
import { eventually, testHost } from '../../test/support/host.ts'
import { Admissions } from './admissions.ts'
import { modelAdmissions } from './contract.ts'
import admission from './index.ts'

const subject = { connector: 'c', operation: 'o', backend_revision: 'r', checkpoint_sha256: 'ab', target: 't' }
const reporting = (digest: string | null) => ({ attempt_id: 'first', run: async () => digest })

test('a canary admits its own subject, and no other', async () => {
  const ledger = new Admissions()
  expect(() => ledger.require(subject)).toThrow('Run a canary first')
  await ledger.admit(subject, reporting('AB'))
  expect(ledger.require(subject)).toMatchObject({ status: 'verified', canary_attempt_id: 'first' })
  for (const key of Object.keys(subject))
    expect(() => ledger.require({ ...subject, [key]: 'x' })).toThrow('not admitted')
  expect(ledger.require({ ...subject, checkpoint_sha256: null })).toBeNull()
})

test.each([reporting('cd'), reporting(null), { attempt_id: 'x', run: () => Promise.reject(new Error('unparsable')) }])(
  'a canary that fails, or reports another digest, withdraws the admission: %#',
  async (canary) => {
    const ledger = new Admissions()
    await ledger.admit(subject, reporting('ab'))
    await expect(ledger.admit(subject, canary)).rejects.toThrow()
    expect(ledger.list('c')).toEqual([])
  },
)

test('an admission outlasts an idle spell, and no other host has it', async () => {
  let disposals = 0
  const run = defineMethod({
    name: 'model.run',
    summary: 'Runs.',
    input: z.strictObject({ canary: z.boolean().default(false) }),
    output: z.unknown(),
    policy: { effect: 'read', default: 'allow' },
  })
  const connector = definePlugin({
    id: 'model',
    apiVersion: 1,
    methods: { run },
    needs: { admissions: modelAdmissions },
    activate: ({ needs: { admissions } }) => ({
      run: ({ canary }) => (canary ? admissions.admit(subject, reporting('ab')) : admissions.require(subject)),
    }),
  })
  const watched = {
    ...admission,
    activate(context) {
      context.onDispose(() => void disposals++)
      return admission.activate(context)
    },
  }
  const config = { plugins: [watched, connector], limits: { idleSeconds: 0.01 } }
  const host = await testHost(config)
  await host.call('model.run', { canary: true })
  await eventually(() => expect(disposals).toBe(1))
  expect(await host.call('model.run')).toMatchObject({ status: 'verified' })
  await expect((await testHost(config)).call('model.run')).rejects.toMatchObject({ code: 'denied' })
})
