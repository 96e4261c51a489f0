import { join } from 'node:path'
import { defineMethod, definePlugin, z } from 'labhost'
import { describe, expect, test } from 'vitest'
import { errorOf, evaluate, noticeKinds, printed, sandbox, sharedHost, tempFolder, testHost } from '../support/host.ts'
import { bareLauncher, stubLanguage } from '../support/stub-kernel/plugins.ts'

const double = defineMethod({
  name: 'double',
  summary: 'Doubles a number, and says who asked.',
  input: z.strictObject({ number: z.number() }),
  output: z.object({ doubled: z.number(), surface: z.string(), action: z.string() }),
  policy: { effect: 'read', default: 'allow' },
})

const doubler = definePlugin({
  id: 'doubler',
  apiVersion: 1,
  methods: { double },
  activate: () => ({
    double: ({ number }, { caller, actionId }) => ({ doubled: 2 * number, surface: caller.surface, action: actionId }),
  }),
})

const hostWith = (kernel: object) => ({ plugins: [stubLanguage, bareLauncher, doubler], options: { kernel } })

describe.each([
  { launcher: 'bare', sandbox: 'off', death: 'the bare launcher saw it end with 7' },
  { launcher: 'local', sandbox, death: 'it exited with status 7' },
])('a second language, on the $launcher launcher', ({ launcher, sandbox, death }) => {
  const host = sharedHost({ ...hostWith({ language: 'stub', launcher }), sandbox })

  test('runs cells, and keeps their variables', async () => {
    const first = await host.run('set gene EGFR')
    expect(first).toMatchObject({ status: 'ok', execution_count: 1, generation: 1, outputs: [] })
    expect(noticeKinds(first)).toEqual(['interpreter'])
    expect(printed(await host.run('get gene'))).toBe('EGFR\n')
    expect(await host.call('kernel.vars')).toMatchObject({ variables: [{ name: 'gene', preview: 'EGFR' }] })
    const status = await host.call('kernel.status')
    expect(status).toMatchObject({ state: 'idle', ready: true, stub: expect.stringMatching(/node$/) })
    expect(status.python).toBeNull()
  })

  test('makes host calls as its cell, and hears a refusal', async () => {
    const cell = await host.run('call double {"number": 21}')
    expect(JSON.parse(printed(cell))).toEqual({ doubled: 42, surface: 'cell', action: cell.cell_id })
    const refused = await host.run('call double {"number": "many"}')
    expect([refused.status, errorOf(refused)?.evalue]).toEqual(['error', 'invalid_input'])
  })

  test('is interrupted by a signal, and keeps its variables', async () => {
    await host.run('set gene TP53')
    const cell = await host.call('kernel.execute', { code: 'wait', timeout: 1 })
    expect([cell.status, errorOf(cell)?.evalue]).toEqual(['timeout', 'interrupted'])
    expect(printed(await host.run('get gene'))).toBe('TP53\n')
  })

  test('has the files that its launcher gives it', async () => {
    const cell = await host.run(`read ${join(tempFolder({ 'outside.txt': 'seen' }), 'outside.txt')}`)
    expect(errorOf(cell)?.evalue ?? printed(cell)).toBe(sandbox === 'off' ? 'seen\n' : 'ENOENT')
  })

  test('is replaced when it dies, with the reason that its launcher gives', async () => {
    const cell = await host.run('exit 7')
    expect(cell.status).toBe('kernel_restarted')
    expect(cell.notices).toContainEqual({ kind: 'kernel_restarted', message: expect.stringContaining(death) })
    expect(await host.run('get gene')).toMatchObject({ status: 'ok', generation: 2, outputs: [] })
  })
})

test('Python runs on a second launcher', async () => {
  const host = await testHost({ ...hostWith({ launcher: 'bare' }), sandbox: 'off' })
  const code = 'import os\nos.environ["STARTED_BY"], host.double(4)["doubled"]'
  expect(await evaluate(host, code)).toEqual(['bare', 8])
})

test("a launcher with no sandbox runs a person's own cells with a notice, and none if one is required", async () => {
  const bare = hostWith({ language: 'stub', launcher: 'bare' })
  const own = await testHost({ ...bare, sandbox: 'auto' })
  expect(noticeKinds(await own.run('set gene EGFR'))).toEqual(['interpreter', 'no_sandbox'])
  const strict = await testHost({ ...bare, sandbox: 'required' })
  await expect(strict.run('set gene EGFR')).rejects.toThrow('A sandbox is required, and there is none (It runs bare).')
})

test('a language that no plugin gives is refused, with those that there are', async () => {
  const host = await testHost(hostWith({ language: 'fortran' }))
  await expect(host.run('1')).rejects.toThrow(
    'options.kernel.language is "fortran". The plugins give only: python, stub.',
  )
})
