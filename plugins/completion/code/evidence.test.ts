import { createHash } from 'node:crypto'
import { existsSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { beforeAll, expect, test } from 'vitest'
import { noticeKinds, sharedHost } from '../../../test/support/host.ts'
import bash from '../../bash/index.ts'
import data from '../../data/index.ts'
import files from '../../files/index.ts'
import session from '../../session/index.ts'
import completion from '../index.ts'

const host = sharedHost({
  plugins: [files, bash, data, session, completion],
  rules: [{ method: 'bash', decision: 'allow' }],
  options: { completion: { sourceFileBytes: 1000 } },
})
const sha256 = (text: string) => createHash('sha256').update(text).digest('hex')
const write = (path: string, text: string) => writeFileSync(join(host.workspace, path), text)
const source = 'open("it-ran", "w").close()\n'

let call: typeof host.call
const run = (code: string) => call('kernel.execute', { code })

async function runTest(command = 'true', after = '') {
  const { cell_id } = await run(`host.bash(${JSON.stringify(command)})\n${after}`)
  return { command, producing_cell_id: cell_id }
}

/** Its entry point is not Python, which spares a process. */
const evidence = (test: object, changes = {}) => ({
  output: 'done',
  completion_bullets: ['Wrote it'],
  source_files: [{ path: 'main.py', sha256: sha256(source) }],
  entry_points: ['run.R'],
  architecture_summary: 'One module.',
  test_evidence: [test],
  ...changes,
})
const submit = (test: object, changes = {}) => call('submit_output', evidence(test, changes))

beforeAll(async () => {
  call = (await host.openSession({ mode: 'reusable_pipeline' })).call
  write('main.py', source)
  write('run.R', 'x <- (')
  await call('save_artifact', { path: 'main.py' })
})

test('all four arguments are required, and none may be empty', async () => {
  const empty = { source_files: [], entry_points: null, architecture_summary: ' ', test_evidence: [] }
  await expect(submit({}, empty)).rejects.toThrow(
    'requires source_files, entry_points, architecture_summary, test_evidence',
  )
})

test('a source file must be in reach, small, as hashed, and saved by this session as it is now', async () => {
  const texts = {
    'large.py': '#'.repeat(1001),
    'theirs.py': 'a = 1',
    'stale.py': 'a = 2',
    'a.key': 'k',
    'twin.py': source,
  }
  for (const [path, text] of Object.entries(texts)) write(path, text)
  await host.call('save_artifact', { path: 'theirs.py' })
  await call('save_artifact', { path: 'stale.py' })
  write('stale.py', 'a = 3')
  const claims = Object.entries({ ...texts, 'stale.py': 'a = 3', 'main.py': 'other', 'none.py': '', '../out.py': '' })
  const source_files = claims.map(([path, text]) => ({ path, sha256: sha256(text) }))

  const { message } = await submit(await runTest(), { source_files }).catch((error) => error)
  expect(message.split('\n').slice(1)).toEqual(
    [
      'over the limit',
      'no artifact',
      'no artifact',
      'secret path',
      'no artifact',
      'does not match',
      'does not exist',
      'outside the workspace',
    ].map((reason) => expect.stringContaining(reason)),
  )
})

test('a Python entry point is compiled, and never run', async () => {
  write('broken', '#!/usr/bin/env python3\ndef f(:\n')
  const passed = await runTest()
  await expect(submit(passed, { entry_points: ['broken', 'none.R'] })).rejects.toThrow(
    /does not compile: SyntaxError.*"none\.R" does not exist/s,
  )
  expect(await submit(passed, { entry_points: ['main.py'] })).toMatchObject({
    verified: true,
    tests_attested_by: 'kernel',
  })
  expect(existsSync(join(host.workspace, 'it-ran'))).toBe(false)
})

test.each([
  ['false', '', 'exited with 1'],
  ['false || true', '', 'could hide a failure'],
  ["sh -c 'false; true'", '', 'could hide a failure'],
  ['echo 2 failed', '', 'it printed "2 failed"'],
  ['echo Ran 0 tests >&2', '', 'ran no tests'],
  ['true', 'print("FAILED test_a")', 'its cell printed "FAILED"'],
  ['true', 'raise ValueError', 'the status "error"'],
  ['true', 'print("x" * 10**7)', 'output was cut'],
])('the test %j followed by %j does not count', async (command, after, reason) => {
  await expect(submit(await runTest(command, after))).rejects.toThrow(reason)
})

test('a test must have run, in an earlier cell of this session', async () => {
  const said = await run('print("5 passed")')
  await expect(submit({ command: 'true', producing_cell_id: said.cell_id })).rejects.toThrow('has no receipt')
  await expect(submit({ ...(await runTest()), command: 'true ' })).rejects.toThrow('has no receipt')

  const other = await host.openSession({ mode: 'reusable_pipeline' })
  await expect(other.call('submit_output', evidence(await runTest()))).rejects.toThrow('this session has no cell')

  const own = await run(`host.bash("true"); given = ${JSON.stringify(evidence({ command: 'true' }))}
given["test_evidence"][0]["producing_cell_id"] = host.kernel.status()["running_cell"]
host.submit_output(**given)`)
  expect(own.outputs.at(-1).evalue).toContain('a cell that has not ended')
})

test('a pass counts once, on its own branch, and until the test fails', async () => {
  const once = await runTest('true && true > /dev/null')
  await submit(once)
  await expect(submit(once)).rejects.toThrow('before the last accepted submission')

  const beforeFork = await runTest()
  await call('session_fork')
  await expect(submit(beforeFork)).rejects.toThrow('not on this branch')

  const outdated = await runTest('test ! -e flag')
  write('flag', '')
  await runTest('test ! -e flag')
  await expect(submit(outdated)).rejects.toThrow('ran it again')
})

test('files that were written after the tests are named', async () => {
  const passed = await runTest()
  await run('import time; time.sleep(0.05); open("run.R", "w").write("y <- 1")')
  await submit(passed)
  expect((await call('submission_status')).submission.code_evidence.changed_since_tests).toEqual(['run.R'])
})

test('a file that has changed by the end of the cell withdraws the submission', async () => {
  const submitThen = async (code: string) =>
    run(`host.submit_output(**${JSON.stringify(evidence(await runTest()))})\n${code}`)
  await submitThen(`open("main.py", "w").write(${JSON.stringify(source)})`)
  expect(await call('submission_status')).toMatchObject({ submission: { verified: true } })

  expect(noticeKinds(await submitThen('open("run.R", "a").write("#"); raise ValueError'))).toContain(
    'submission_withdrawn',
  )
  expect(await call('submission_status')).toEqual({
    submission: null,
    withdrawn_reason: expect.stringContaining('"run.R"'),
  })
})

test('an artifact backs a claim by its name or id, in its own session alone', async () => {
  await host.call('write_file', { path: 'table.csv', content: 'a,b' })
  const saved = await host.call('save_artifact', { path: 'table.csv', filename: 'renamed.csv' })
  const copy = await host.call('artifact_path', { version_id: saved.version_id })
  const claim = {
    output: { artifacts: [saved, copy, 'renamed.csv', `{{artifact:${saved.version_id}}}`] },
    completion_bullets: ['Saved it'],
  }
  expect(await host.call('submit_output', claim)).toMatchObject({ verified: true })
  const other = await host.openSession()
  await expect(other.call('submit_output', claim)).rejects.toThrow(new RegExp(`"renamed.csv".*"${saved.version_id}"`))
})
