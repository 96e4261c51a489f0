import { linkSync, mkdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, definePlugin, HostError, z } from 'labhost'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { describe, expect, test } from 'vitest'
import { errorOf, evaluate, sharedHost, tempFolder, testHost } from '../../test/support/host.ts'
import credentials from '../credentials/index.ts'
import files from '../files/index.ts'
import { completion as service } from './contract.ts'
import completion from './index.ts'

/** Uses the service as the delegation plugin does. */
const parent = definePlugin({
  id: 'parent',
  apiVersion: 1,
  needs: { service },
  methods: {
    child: defineMethod({
      name: 'child',
      summary: 'Have a restricted child submit under a schema.',
      input: z.strictObject({ schema: z.unknown(), submission: z.unknown() }),
      output: z.unknown(),
      policy: { effect: 'store', default: 'allow' },
    }),
  },
  activate: ({ needs, host }) => ({
    async child({ schema, submission }, call) {
      await needs.service.checkSchema(schema, call.signal)
      const place = { session: call.session, frameId: host.openFrame(call, { capabilities: [] }).id }
      needs.service.requireSchema(place, schema)
      const outcome = await host.dispatch({ ...place, surface: 'test' }, 'submit_output', submission)
      return { outcome, ...needs.service.standing(place) }
    },
  }),
})

const host = sharedHost({
  plugins: [files, credentials, completion, parent],
  options: { completion: { schemaSeconds: 2 } },
  rules: [{ method: 'credentials.set', decision: 'allow' }],
})
const completion_bullets = ['Computed the result']
const submit = (output: unknown, more = {}, through = host.call) =>
  through('submit_output', { output, completion_bullets, ...more })
const standing = () => host.call('submission_status')

describe('a submission', () => {
  test('replaces the last one if it is accepted, and changes nothing if it is not', async () => {
    expect(await standing()).toEqual({ submission: null, withdrawn_reason: null })
    await submit('first')
    expect(await submit(false, { task_status: 'partial' })).toMatchObject({ status: 'accepted', verified: true })
    await expect(submit('third', { completion_bullets: ['Will do it'] })).rejects.toMatchObject({ code: 'failed' })
    expect(await standing()).toMatchObject({
      submission: { output: false, task_status: 'partial', code_evidence: null },
    })

    const other = await host.openSession()
    expect(await other.call('submission_status')).toMatchObject({ submission: null })
  })

  test.each([
    [{ output: null }, 'Missing argument "output"'],
    [{ completion_bullets: [] }, 'completion_bullets'],
    [{ completion_bullets: Array(5).fill('Ran') }, 'completion_bullets'],
    [{ completion_bullets: [' \n'] }, 'blank'],
    [{ task_status: 'done' }, 'task_status'],
    [
      { test_evidence: [{ command: 'pytest', producing_cell_id: 'c', stdout: '5 passed' }] },
      'Unknown argument "test_evidence[0].stdout"',
    ],
  ])('with %j is invalid', async (input, reason) => {
    await expect(submit({}, input)).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining(reason),
    })
  })

  test('hears all the reasons for its rejection at once, as an error that a cell can catch', async () => {
    const cell = await host.run(
      'host.submit_output({"summary": "AUC 0.95", "metrics": {"auc": 0.81}, "files": ["a.csv", "b.csv"]}, ["Plotting"])',
    )
    expect(errorOf(cell)).toMatchObject({ ename: 'HostError' })
    expect(errorOf(cell)?.evalue).toMatch(
      /"Plotting" must start.*says 0\.95 near "auc", but that metric is 0\.81.*"a\.csv", "b\.csv"/s,
    )
  })

  test('names every missing file, in a notice if an error cannot hold them', async () => {
    const cell = await host.run('host.submit_output({"files": [f"missing/part-{n}.csv" for n in range(500)]}, ["Ran"])')
    expect(cell.notices.find(({ kind }) => kind === 'submission_rejected')?.message.match(/part-\d+/g)).toHaveLength(
      500,
    )
  })

  test('does not need code evidence in an analysis, nor has it checked', async () => {
    await submit({}, { source_files: [{ path: 'none.py', sha256: 'x' }], entry_points: ['none.py'], test_evidence: [] })
    expect(await standing()).toMatchObject({ submission: { verified: true, code_evidence: null } })
  })

  test('has secrets masked, even those that the host learns later', async () => {
    await host.call('credentials.set', { name: 'a', value: 'known-before' })
    await submit({ note: 'known-before and known-after' })
    await host.call('credentials.set', { name: 'b', value: 'known-after' })
    expect(await standing()).toMatchObject({ submission: { output: { note: '[redacted] and [redacted]' } } })
  })
})

describe('a claimed file', () => {
  test('is backed by the workspace, even within the cell that writes it', async () => {
    const code = `import os; os.makedirs("out", exist_ok=True); open("out/t.csv", "w").close()
host.submit_output({"files": ["out/t.csv", "./out/t.csv", os.path.abspath("out/t.csv")], "saved_to": "out/"}, ["Ran"])`
    expect(await evaluate(host, code)).toMatchObject({ verified: true })
  })

  test('is not backed by an empty folder, a secret, a hard link or a file outside', async () => {
    const outside = join(tempFolder({ 'a.csv': '' }), 'a.csv')
    mkdirSync(join(host.workspace, 'empty'))
    for (const name of ['server.pem', 'one.txt']) writeFileSync(join(host.workspace, name), '')
    linkSync(join(host.workspace, 'one.txt'), join(host.workspace, 'two.txt'))
    await expect(submit({ files: ['empty/', 'server.pem', 'two.txt', outside] })).rejects.toThrow(
      /is a folder.*secret path.*hard links.*outside the workspace/,
    )
  })
})

describe('when the host cannot check', () => {
  const fail = () => Promise.reject(new HostError('failed', 'The disk is failing.'))
  const brokenFiles = definePlugin({
    id: 'broken-files',
    apiVersion: 1,
    provides: { workspaceFiles },
    activate: () => ({ workspaceFiles: { batch: fail } }),
  })

  test.each([
    ['no files plugin', [], { file: 'a.csv' }, 'files plugin'],
    ['files that fail', [brokenFiles], { file: 'a.csv' }, 'The disk is failing.'],
    ['no data plugin', [files], { artifact: 'ver_1' }, 'data plugin'],
  ])('a claim, with %s, is accepted unverified', async (_, plugins, output, reason) => {
    const { call } = await testHost({ plugins: [...plugins, completion] })
    expect(await submit(output, {}, call)).toMatchObject({ status: 'accepted', verified: false })
    expect(await call('submission_status')).toMatchObject({
      submission: { unverified_reason: expect.stringContaining(reason) },
    })
    await expect(submit({ summary: 'auc 0.95', metrics: { auc: 0.81 } }, {}, call)).rejects.toThrow('0.95')
  })

  test('one file, another that is missing is still rejected', async () => {
    await host.run('import socket; socket.socket(socket.AF_UNIX).bind("a.sock")')
    expect(await submit({ files: ['a.sock'] })).toMatchObject({ verified: false })
    await expect(submit({ files: ['a.sock', 'none.csv'] })).rejects.toThrow('"none.csv"')
  })

  test('code is refused', async () => {
    const { call } = await host.openSession({ mode: 'codebase_change' })
    const evidence = {
      source_files: [{ path: 'a.py', sha256: '0' }],
      entry_points: ['a.py'],
      architecture_summary: 'One file.',
      test_evidence: [{ command: 'pytest', producing_cell_id: 'cell_1' }],
    }
    await expect(submit({}, evidence, call)).rejects.toThrow('loads these plugins: data, bash')
  })
})

describe('a schema', () => {
  const draft = (name: string) => ({ $schema: `http://json-schema.org/${name}/schema#` })

  test.each<[object | boolean, unknown, unknown, string]>([
    [
      { properties: { n: { $ref: '#/$defs/n' } }, $defs: { n: { minimum: 1 } } },
      { n: 1 },
      { n: 0 },
      'output/n must be >= 1',
    ],
    [{ allOf: [{ properties: { a: true } }], unevaluatedProperties: false }, { a: 1 }, { b: 1 }, '("b")'],
    [{ prefixItems: [{ enum: ['x'] }], uniqueItems: true }, ['x', 1], ['y'], '(["x"])'],
    [{ format: 'date', 'x-note': 'an annotation' }, '2024-02-29', '2023-02-29', 'format "date"'],
    [{ required: ['constructor'] }, { constructor: 1 }, {}, 'constructor'],
    [{ multipleOf: 0.01 }, 0.07, 0.075, 'multiple of'],
    [{ $async: true, type: 'string' }, 'a', 1, 'must be string'],
    [{ ...draft('draft-07'), items: [{ type: 'string' }] }, ['a', 1], [1], 'output/0 must be string'],
    [{ ...draft('draft-04'), minimum: 1, exclusiveMinimum: true }, 2, 1, 'must be > 1'],
    [
      { $schema: 'https://json-schema.org/draft/2019-09/schema', dependentRequired: { a: ['b'] } },
      {},
      { a: 1 },
      'property b',
    ],
  ])('%j is enforced', async (output_schema, good, bad, reason) => {
    expect(await submit(good, { output_schema })).toMatchObject({ status: 'accepted' })
    await expect(submit(bad, { output_schema })).rejects.toMatchObject({
      code: 'failed',
      message: expect.stringContaining(reason),
    })
  })

  test.each([
    [{ type: 'text' }, 'schema is invalid'],
    [{ pattern: '(' }, 'regular expression'],
    [{ $ref: 'https://example.org/schema.json' }, "can't resolve"],
    [{ $ref: '#' }, 'call stack'],
    [draft('draft-03'), 'none of'],
  ])('%j is refused, not ignored', async (output_schema, reason) => {
    await expect(submit('a', { output_schema })).rejects.toMatchObject({
      code: 'invalid_input',
      message: expect.stringContaining(reason),
    })
  })

  test('that never ends is stopped, while other calls go on', async () => {
    const order: string[] = []
    const stuck = submit(`${'a'.repeat(60)}!`, { output_schema: { pattern: '^(a+)+$' } }).catch(({ message }) =>
      order.push(message),
    )
    await new Promise((resolve) => setTimeout(resolve, 100))
    await submit('meanwhile').then(() => order.push('accepted'))
    await stuck
    expect(order).toEqual(['accepted', expect.stringContaining('took over 2 s')])
    await expect(submit(1, { output_schema: false })).rejects.toThrow('does not meet')
  })

  test("that a parent sets binds the child, whatever the child's own says", async () => {
    const child = (output: unknown, schema: unknown = { type: 'number' }) =>
      host.call('child', { schema, submission: { output, completion_bullets, output_schema: true } })
    await submit('the parent')
    expect(await child('text')).toMatchObject({
      outcome: { error: { message: expect.stringContaining('the schema of this task') } },
      submission: null,
    })
    expect(await child(3)).toMatchObject({ submission: { output: 3 } })
    await expect(child(3, { type: 7 })).rejects.toMatchObject({ code: 'invalid_input' })
    expect(await standing()).toMatchObject({ submission: { output: 'the parent' } })
  })
})
