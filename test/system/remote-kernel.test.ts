import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import bash from 'labhost/plugins/bash'
import credentials from 'labhost/plugins/credentials'
import record from 'labhost/plugins/record'
import { beforeAll, describe, expect, test } from 'vitest'
import { sessionOn, sharedCluster, withCells } from '../support/cluster.ts'
import { errorOf, eventually, nextApproval, noticeKinds, printed } from '../support/host.ts'
import { olderPython } from '../support/ipykernel.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { pidsMatching } from '../support/processes.ts'
import { remoteHost, userWith } from '../support/remote.ts'

const cluster = sharedCluster()
let env: Record<string, string>
beforeAll(() => {
  env = { LABHOST_KERNEL_PYTHON: olderPython() }
})

const hostWith = (settings = {}, config = {}) => remoteHost(cluster.options(settings), { env, ...config })
const user = (files = {}) =>
  userWith(['files', 'data', 'record', 'remote-compute'], { 'remote-compute': cluster.options() }, files, env)

test('a kernel on a server is sandboxed, and has host, files, lineage and artifacts', async () => {
  const [folder, reference] = [cluster.folder('study'), cluster.folder('reference')]
  writeFileSync(join(folder, 'counts.csv'), 'gene,n\nTP53,3\n')
  writeFileSync(join(folder, '.env'), 'KEY=1')
  writeFileSync(join(reference, 'genes.txt'), 'TP53\n')
  writeFileSync(join(cluster.slurm.user.home, 'diary'), 'private')
  const tools = join(cluster.slurm.user.home, '../shared-tools')
  mkdirSync(join(tools, 'bin'), { recursive: true })
  for (const name of ['bin/tool', 'notes']) writeFileSync(join(tools, name), '')
  symlinkSync('../diary', join(folder, 'link'))
  const host = await hostWith(
    { mounts: [reference], setup: `export PATH=$PATH:${tools}/bin` },
    {
      plugins: [bash, credentials, record],
      secrets: { MY_API_KEY: { projects: ['remote'] } },
      env: { ...env, MY_API_KEY: 'plum-orchard' },
    },
  )
  const session = await sessionOn(host, `plain:${folder}`)
  const { call, evaluate } = session

  expect(await evaluate('import getpass, os\nos.getuid(), os.getcwd(), "MY_API_KEY" in os.environ')).toEqual([
    65534,
    folder,
    false,
  ])
  expect((await call('capabilities')).sandbox).toMatchObject({ kind: 'bubblewrap', direct_network: false })
  expect(await evaluate(`os.listdir("${tools}"), os.listdir("${tools}/bin")`)).toEqual([['bin'], ['tool']])
  for (const path of ['.env', 'link', '../diary']) {
    expect(errorOf(await session.run(`open(${JSON.stringify(path)}).read()`))?.ename).toMatch(/Permission|FileNotFound/)
    await expect(call('read_file', { path })).rejects.toMatchObject({ code: 'denied' })
  }
  expect(errorOf(await session.run('host.credentials.get("MY_API_KEY")'))?.evalue).toMatch(/does not go to a target/)
  expect(
    readdirSync(cluster.folder('tmp')).map((name) => statSync(join(cluster.folder('tmp'), name)).mode & 0o777),
  ).toEqual([0o700])
  // Another user is hung up on, where its owner would be waited for.
  const visit = `import socket; s = socket.socket(socket.AF_UNIX); s.settimeout(20); s.connect("\\0labhost-${cluster.kernels()}"); print(s.recv(1))`
  expect(cluster.slurm.run('python3', '-c', visit)).toBe("b''\n")
  await expect(call('write_file', { path: `${reference}/x`, content: '' })).rejects.toThrow(/read-only/)
  expect(errorOf(await session.run(`open("${reference}/x", "w")`))?.evalue).toMatch(/Read-only/)

  await call('write_file', { path: 'notes/plan.md', content: 'one\ntwo\n' })
  await call('edit_file', { path: 'notes/plan.md', old_string: 'two', new_string: 'TP53' })
  expect(readFileSync(join(folder, 'notes/plan.md'), 'utf8')).toBe('one\nTP53\n')
  expect(await evaluate('host.read_file("notes/plan.md")["content"]')).toBe('one\nTP53\n')
  expect((await call('list_dir')).entries.map(({ name }) => name)).toEqual(['counts.csv', 'link', 'notes'])
  expect((await call('glob', { pattern: '**/*.md' })).matches).toEqual(['notes/plan.md'])
  expect((await call('grep', { pattern: 'TP\\d+|KEY' })).matches).toEqual([
    { file: 'counts.csv', line: 2, text: 'TP53,3' },
    { file: 'notes/plan.md', line: 2, text: 'TP53' },
  ])
  await expect(call('read_file', { path: 'none' })).rejects.toMatchObject({ code: 'not_found' })
  expect(await evaluate('host.bash("pwd", workdir="notes")["stdout"]')).toBe(`${folder}/notes\n`)

  const cell = await session.run(`unused = open("notes/plan.md").read()
text = open("counts.csv").read() + open("${reference}/genes.txt").read()
open("result.bin", "wb").write(text.encode() * 200_000)`)
  expect(cell.files_written).toEqual(['result.bin'])
  const why = await call('why', { path: 'result.bin' })
  expect(why).toMatchObject({ complete: true, producing_cell_id: cell.cell_id })
  expect(why.inputs.map(({ filename, changed }) => [filename, changed]).sort()).toEqual([
    [`${reference}/genes.txt`, false],
    ['counts.csv', false],
  ])
  const { checksum, version_id } = await call('save_artifact', { path: 'result.bin' })
  expect(checksum).toBe(hash('sha256', readFileSync(join(folder, 'result.bin'))))
  expect(hash('sha256', readFileSync(await call('artifact_path', { version_id })))).toBe(checksum)
  expect(await evaluate(`os.path.getsize(host.artifact_path("${version_id}"))`)).toBe(3_800_000)

  const busy = await session.run('import time; print("in", flush=True); time.sleep(600)', { wait: 1 })
  await call('kernel.interrupt')
  expect((await call('kernel.result', { cell_id: busy.cell_id, wait: 30 })).status).toBe('interrupted')
  expect(await evaluate('len(text)')).toBe(19)

  await host.deleteSession(session.id)
  await cluster.untilNothingRuns()
  expect(cluster.kernels()).toEqual([])
  expect(existsSync(join(folder, 'result.bin'))).toBe(true)
})

test('run --on gives a crate that replays here, and leaves nothing running', async () => {
  const script = `import os, random
os.makedirs("out", exist_ok=True)
numbers = [random.random() for _ in range(3)]
# %%
open("out/numbers.txt", "w").write(repr(numbers))
host.save_artifact("out/numbers.txt")
`
  const { labhost } = user({ 'analysis.py': script })
  const ran = await labhost(['run', 'analysis.py', '--on', 'cluster', '--resources', 'cpus=2,time=10m', '--json'])
  expect(ran.status, ran.stderr).toBe(0)
  await cluster.untilNothingRuns()
  const { session } = ran.json()
  expect((await labhost(['why', 'out/numbers.txt', '--session', session])).stdout).toContain('random.random()')
  const exported = await labhost(['export', session, '--out', 'run.crate.zip'])
  expect(exported.status, exported.stderr).toBe(0)
  const replayed = await labhost(['replay', 'run.crate.zip'])
  expect(replayed.status, replayed.stdout + replayed.stderr).toBe(0)
})

test.each(['plain', 'cluster'])('on %s, a cell outlasts its connection and then its host', async (target) => {
  const { serve } = user()
  const first = await serve()
  const folder = cluster.folder(`outlasting-${target}`)
  const before = withCells(await first.client.openSession({ project: 'remote', target: `${target}:${folder}` }))
  const reaches = (stage: string) => eventually(() => expect(readdirSync(folder)).toContain(`at-${stage}`))
  const letGo = (stage: string) => writeFileSync(join(folder, `go-${stage}`), '')
  await before.run('import os, time\nkept = 41')
  const { cell_id } = await before.run(
    `for stage in "abc":
    print("before", stage, flush=True)
    open(f"at-{stage}", "w").close()
    while not os.path.exists(f"go-{stage}"): time.sleep(0.02)
    for line in range(500): print(stage, line)
    open(f"at-call-{stage}", "w").close()
    host.write_file(f"{stage}.txt", stage)
    print(host.save_artifact(f"{stage}.txt")["number"])
kept += 1`,
    { wait: 0 },
  )

  await reaches('a')
  const connections = execFileSync('pgrep', ['-P', `${first.child.pid}`, '-x', 'ssh'], { encoding: 'utf8' })
  for (const pid of connections.trim().split('\n')) process.kill(Number(pid), 'SIGKILL')
  letGo('a')
  await reaches('b')
  first.child.kill('SIGKILL')
  await eventually(() => expect(pidsMatching(cluster.sshd.config)).toEqual([]))
  letGo('b')
  await reaches('call-b')

  const second = await serve()
  const after = withCells(await second.client.resumeSession(before.id))
  letGo('c')
  const cell = await after.call('kernel.result', { cell_id, wait: 60 })
  const lines = (stage: string) => Array.from({ length: 500 }, (_, line) => `${stage} ${line}\n`).join('')
  expect([cell.status, printed(cell)]).toEqual([
    'ok',
    [...'abc'].map((stage) => `before ${stage}\n${lines(stage)}1\n`).join(''),
  ])
  const next = await after.run('print(kept)')
  expect([printed(next), noticeKinds(next)]).toEqual(['42\n', []])
  await second.client.deleteSession(before.id)
  await cluster.untilNothingRuns()
})

test("a cell's timeout outlasts its host", async () => {
  const { serve } = user()
  const [first, folder] = [await serve(), cluster.folder('timed')]
  const before = withCells(await first.client.openSession({ project: 'remote', target: `plain:${folder}` }))
  await before.run('import time')
  const { cell_id } = await before.run('open("begun", "w").close(); time.sleep(600)', { timeout: 3, wait: 0 })
  await eventually(() => expect(readdirSync(folder)).toContain('begun'))
  first.child.kill('SIGKILL')

  const second = await serve()
  const after = withCells(await second.client.resumeSession(before.id))
  expect(await after.call('kernel.result', { cell_id, wait: 40 })).toMatchObject({ status: 'timeout' })
  expect(await after.evaluate('time.__name__')).toBe('time')
  await second.client.deleteSession(before.id)
  await cluster.untilNothingRuns()
})

describe('in Slurm', () => {
  test('a cancelled allocation is reported as that, and the next one restores the variables', async () => {
    const host = await hostWith()
    const session = await sessionOn(host, 'cluster', { resources: { cpus: 3, time: '5m' } })
    const first = await session.run(
      'import os, time\ncpus = os.environ["SLURM_CPUS_PER_TASK"]\nsquares = [n * n for n in range(4)]',
    )
    expect(noticeKinds(first)).toContain('time_limit')
    expect(await session.evaluate('cpus')).toBe('3')
    const { cell_id } = await session.run('print("so far", flush=True); time.sleep(600)', { wait: 1 })
    cluster.slurm.run('scancel', ...cluster.jobs())
    const cell = await session.call('kernel.result', { cell_id, wait: 60 })
    expect([cell.status, printed(cell)]).toEqual(['kernel_restarted', 'so far\n'])
    expect(JSON.stringify(cell.notices)).toContain('was cancelled')
    await cluster.untilNothingRuns()

    expect((await session.call('kernel.restore', { names: ['squares'] })).restored).toEqual(['squares'])
    expect(await session.evaluate('squares')).toEqual([0, 1, 4, 9])
    await host.deleteSession(session.id)
    await cluster.untilNothingRuns()
  })

  test('a cell says why it is queued, and giving it up frees the job', async () => {
    const session = await sessionOn(await hostWith(), 'cluster', { resources: { partition: 'closed' } })
    const { cell_id } = await session.run('1', { wait: 0 })
    await eventually(async () =>
      expect(JSON.stringify(await session.call('kernel.result', { cell_id, wait: 0 }))).toMatch(
        /PENDING.*PartitionDown.*estimate/,
      ),
    )
    await session.call('kernel.interrupt')
    await cluster.untilNothingRuns()
  })
})

test('an idle kernel is released, and the next cell is told', async () => {
  const session = await sessionOn(await hostWith({ idleSeconds: 3 }), 'plain')
  await session.run('x = 1')
  await cluster.untilNothingRuns()
  expect(JSON.stringify((await session.run('1')).notices)).toContain('3 s with nothing to do')
})

test('opening one asks, and a refusal starts nothing', async () => {
  const host = await hostWith({}, { attended: true, unattendedApproval: 'deny' })
  const session = await sessionOn(host, 'cluster', { resources: { cpus: 2 } })
  const cell = session.run('1').catch((error) => error)
  const approval = await nextApproval(host)
  expect(approval).toMatchObject({ method: 'kernel.allocate', target: 'cluster' })
  await host.answerApproval(approval.id, { decision: 'deny' })
  expect(await cell).toMatchObject({ code: 'denied' })
  expect([cluster.jobs(), cluster.kernels()]).toEqual([[], []])
})

test("with no sandbox there, an agent's cells run only by the operator's word", async () => {
  const tools = cluster.folder('no-bubblewrap')
  writeFileSync(join(tools, 'bwrap'), '#!/bin/sh\necho no user namespaces >&2; exit 1\n', { mode: 0o755 })
  const agentWith = (settings: object) => {
    const options = cluster.options({ setup: `export PATH=${tools}:$PATH`, ...settings })
    return mcpOverStdio(userWith(['files', 'data', 'remote-compute'], { 'remote-compute': options }, {}, env))
  }
  const replies = []
  for (const settings of [{}, { sandbox: 'off' }]) {
    const agent = await agentWith(settings)
    const { session } = (await agent.tool('open_session', { target: 'plain', project: 'remote' })).data.result
    replies.push((await agent.run('print(6 * 7)', { session })).text)
    await agent.call('kernel.release', {}, session)
  }
  expect(replies).toEqual([expect.stringMatching(/no sandbox.*no user namespaces/s), expect.stringContaining('42')])
  await cluster.untilNothingRuns()
})

test.each([
  [['--on', 'cluster', '--resources', 'partition=none'], /invalid partition/i],
  [['--on', 'cluster', '--resources', 'cpus=many'], /cpus/],
  [['--on', 'plain', '--resources', 'cpus=2'], /no scheduler/],
  [['--on', 'plian'], /plain/],
  [['--on', 'plain:~'], /home folder/],
  [['--on', 'stranger'], /host key/i],
])('run %j is refused with the cause, and leaves nothing', async (args, cause) => {
  const options = cluster.options()
  const targets = { ...options.targets, stranger: { host: 'stranger' } }
  const { labhost } = userWith(
    ['files', 'data', 'remote-compute'],
    { 'remote-compute': { ...options, targets } },
    { 'a.py': '1' },
    env,
  )
  const listed = () =>
    ['kernels', 'workspaces'].map(
      (name) => existsSync(join(cluster.root, name)) && readdirSync(join(cluster.root, name)),
    )
  const before = listed().flat().filter(Boolean)
  expect(await labhost(['run', 'a.py', ...args])).toMatchObject({
    status: expect.toSatisfy(Boolean),
    stderr: expect.stringMatching(cause),
  })
  expect((await labhost(['sessions', 'list', '--json'])).json()).toEqual({ sessions: [] })
  expect([cluster.jobs(), listed().flat().filter(Boolean)]).toEqual([[], before])
})
