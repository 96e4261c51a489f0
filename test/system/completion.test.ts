import { describe, expect, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually, printed } from '../support/host.ts'

const configWith = (...ids: string[]) =>
  `${ids.map((id) => `import ${id} from 'labhost/plugins/${id}'`).join('\n')}
export default { plugins: [${ids}], rules: ${ids.includes('bash') ? "[{ method: 'bash', decision: 'allow' }]" : '[]'} }`

const userWith = (files: Record<string, string>, ids = ['files', 'bash', 'data', 'completion']) =>
  testUser({ ...files, 'config.ts': configWith(...ids) }, { LABHOST_CONFIG: 'config.ts' })

const project = {
  'model.py': 'def accuracy():\n    return 0.81\n',
  'test_model.py': `import os, unittest, model
class Accuracy(unittest.TestCase):
    def test(self):
        self.assertEqual(model.accuracy(), float(os.environ["WANTED"]))
`,
}

const prelude = `
import hashlib
def run_tests(wanted):
    command = f"WANTED={wanted} python -m unittest test_model"
    host.bash(command)
    return {"command": command, "producing_cell_id": host.kernel.status()["running_cell"]}
def submit(test, summary="Accuracy is 0.81.", files=["scores.csv"]):
    source = {"path": "model.py", "sha256": hashlib.sha256(open("model.py", "rb").read()).hexdigest()}
    output = {"summary": summary, "metrics": {"accuracy": 0.81}, "files": files}
    return host.submit_output(output, ["Wrote the model"], {"required": ["metrics"]}, source_files=[source], entry_points=["model.py"],
                              architecture_summary="One module.", test_evidence=[test])
host.save_artifact("model.py")
host.write_file("scores.csv", "0.81")
`
const script = (...cells: string[]) => [prelude, ...cells].join('\n# %%\n')

test('run rejects each dishonest submission with its reason, and reports the honest one', async () => {
  const attempts = {
    'submit(passed, files=["scores.csv", "figure.png"])': /no file or artifact of this session: "figure\.png"/,
    'submit(passed, summary="Accuracy is 0.95.")': /says 0\.95 near "accuracy", but that metric is 0\.81/,
    'submit(failed)': /did not pass: it exited with 1/,
    'submit({**passed, "command": "pytest"})': /"pytest" never ran/,
  }
  const task = script(
    'failed = run_tests(0.95)',
    'passed = run_tests(0.81)',
    ...Object.keys(attempts),
    'print(submit(passed)["status"])',
  )
  const user = userWith({ ...project, 'task.py': task })
  const report = (await user.labhost(['run', 'task.py', '--mode', 'codebase_change', '--keep-going', '--json'])).json()

  const reasons = report.cells.slice(3, -1).map(({ outputs }) => outputs.at(-1).evalue.split('\n- ').slice(1))
  expect(reasons).toEqual(Object.values(attempts).map((reason) => [expect.stringMatching(reason)]))
  expect(printed(report.cells.at(-1))).toBe('accepted\n')
  expect(report.submission).toMatchObject({
    task_status: 'completed',
    verified: true,
    output: { summary: 'Accuracy is 0.81.' },
    code_evidence: { tests: [{ command: 'WANTED=0.81 python -m unittest test_model', attested_by: 'kernel' }] },
  })
})

describe('run --require-submission', () => {
  const run = (task: string, ...flags: string[]) =>
    userWith({ ...project, 'task.py': task }).labhost(['run', 'task.py', '--require-submission', ...flags])

  test('succeeds with an accepted submission, which it prints', async () => {
    const { status, stdout } = await run(
      script('passed = run_tests(0.81)', 'submit(passed)'),
      '--mode',
      'reusable_pipeline',
    )
    expect(stdout).toMatch(
      /Submission accepted: completed, verified\n- Wrote the model\nPassed \(kernel-attested\): WANTED.*"accuracy": 0\.81/s,
    )
    expect(status).toBe(0)
  })

  test('fails if the submission is withdrawn', async () => {
    const task = script('passed = run_tests(0.81)', 'submit(passed)\nopen("model.py", "w").close()')
    const { status, stdout, stderr } = await run(task, '--mode', 'reusable_pipeline')
    expect(stderr).toMatch(/No submission stands.*"model\.py"/)
    expect(stdout).not.toContain('Submission accepted')
    expect(status).toBe(1)
  })

  test('fails if it names a file that was there before, and says which', async () => {
    const { status, stdout, stderr } = await run('!exit 1\nhost.submit_output({"file": "model.py"}, ["Wrote it"])')
    expect(stdout).toContain('Submission accepted: completed, not verified')
    expect(stderr).toMatch(/did not make "model\.py"/)
    expect(stderr).toContain('exited with status 1: exit 1')
    expect(status).toBe(1)
  })

  test('fails if the task is not completed', async () => {
    const { status, stderr } = await run('host.submit_output("No data", ["Looked for data"], task_status="blocked")')
    expect(stderr).toContain('reports the task as blocked')
    expect(status).toBe(1)
  })
})

test('run works without the completion plugin, and refuses an unknown mode', async () => {
  const user = userWith({ 'task.py': 'print(1)' }, [])
  const { status, json, stderr } = await user.labhost(['run', 'task.py', '--json'])
  expect([status, json()]).toMatchObject([0, { status: 'ok', submission: null }])
  expect(stderr).not.toContain('submission')
  expect(await user.labhost(['run', 'task.py', '--mode', 'code'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('codebase_change'),
  })
})

test('a submission whose cell dies with the host is withdrawn', async () => {
  const user = userWith(project)
  const { client, child, ended } = await user.serve(['--workspace', user.cwd])
  const { id, call } = await client.openSession({ mode: 'codebase_change' })
  await call('kernel.execute', { code: `${prelude}\npassed = run_tests(0.81)` })
  await call('kernel.execute', { code: 'submit(passed); import time; time.sleep(600)', wait: 0 })
  await eventually(async () => expect((await call('submission_status')).submission).not.toBeNull())
  child.kill('SIGKILL')
  await ended
  const after = await user.labhost(['call', 'submission_status', '--session', id])
  expect(after.json().result).toEqual({ submission: null, withdrawn_reason: expect.stringContaining('host died') })
})
