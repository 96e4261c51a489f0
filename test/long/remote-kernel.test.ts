import { spawn } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { dirname } from 'node:path'
import completion from 'labhost/plugins/completion'
import delegation from 'labhost/plugins/delegation'
import llm from 'labhost/plugins/llm'
import record from 'labhost/plugins/record'
import checkpoints from 'labhost/plugins/session'
import { expect, onTestFinished, test } from 'vitest'
import { sessionOn, sharedCluster } from '../support/cluster.ts'
import { errorOf, eventually, noticeKinds, printed } from '../support/host.ts'
import { olderPython } from '../support/ipykernel.ts'
import { mcpOverStdio } from '../support/mcp.ts'
import { cell as runCell, scriptedModel } from '../support/model.ts'
import { openNotebook } from '../support/notebook.ts'
import { remoteHost, userWith } from '../support/remote.ts'

const cluster = sharedCluster({ accounting: true })
const hostWith = (settings = {}) =>
  remoteHost(cluster.options(settings), {
    plugins: [record, checkpoints],
    env: { LABHOST_KERNEL_PYTHON: olderPython() },
  })

test('a node with no route out installs packages through the host, and runs R', async () => {
  const host = await hostWith({ host: 'behind' })
  const session = await sessionOn(host, 'cluster')
  await session.run('%pip install tomli-w==1.0.0\nhost.kernel.install("iniconfig==2.0.0")\nimport tomli_w, iniconfig')
  expect(await session.evaluate('tomli_w.dumps({"a": 1})')).toBe('a = 1\n')
  const inR = await session.run('write.csv(data.frame(n = 1:3), "r.csv"); cat(host$read_file("r.csv")$total_lines)', {
    language: 'r',
  })
  expect([errorOf(inR), printed(inR)]).toEqual([undefined, '4'])
  expect(await session.call('why', { path: 'r.csv' })).toMatchObject({ producing_cell_id: inR.cell_id })
  await session.run('host.kernel.install("ripgrep", source="conda")')
  expect(printed(await session.run('!rg --count n r.csv'))).toMatch(/1/)
})

test('a time limit is warned of, reported as that, and leaves nothing running', async () => {
  const session = await sessionOn(await hostWith(), 'cluster', { resources: { time: '1m' } })
  const cell = await session.run('import time; print("so far", flush=True); time.sleep(600)')
  expect([cell.status, printed(cell)]).toEqual(['kernel_restarted', 'so far\n'])
  expect(noticeKinds(cell)).toContain('time_limit')
  expect(JSON.stringify(cell.notices)).toContain('reached its time limit')
  await cluster.untilNothingRuns()
})

test('a connection that a person has opened is used, and a checkpoint takes the files there', async () => {
  const master = spawn('ssh', ['-F', cluster.sshd.config, '-i', cluster.sshd.userKey, '-N', 'otp'])
  onTestFinished(() => void master.kill())
  await eventually(() => expect(readdirSync(dirname(cluster.sshd.config))).toContain('master'))
  const session = await sessionOn(await hostWith({ host: 'otp' }), 'plain')
  await session.run('open("a.txt", "w").write("first")')
  const { checkpoint_id } = (await session.call('session_create_checkpoint')).checkpoint
  await session.run('open("a.txt", "w").write("second"); open("b.txt", "w").write("new")')
  await session.call('session_revert', { checkpoint_id })
  expect(await session.evaluate('import os\nos.listdir(), open("a.txt").read()')).toEqual([['a.txt'], 'first'])
})

test('mcp --on and a kernelspec run there, and a notebook frees its job when it is shut down', async () => {
  const options = { 'remote-compute': cluster.options() }
  const user = userWith(['files', 'data', 'remote-compute'], options, {}, { LABHOST_KERNEL_PYTHON: olderPython() })
  const whoAndWhere = 'import os; print(os.getuid(), os.environ.get("SLURM_CPUS_PER_TASK"))'
  const agent = await mcpOverStdio(user, ['--on', 'plain'])
  let reply = await agent.run(whoAndWhere)
  while (reply.data.status !== 'ok' && !reply.isError) reply = await agent.tool('get_cell')
  expect(reply.text).toContain('65534 None')
  const { cell_id } = (await agent.run('import time; print("begun"); time.sleep(4); print("ended")', { wait: 1 })).data
  await agent.client.close()
  const again = await mcpOverStdio(user, ['--on', 'plain'])
  expect((await again.tool('get_cell', { cell_id })).text).toContain('begun\nended\n')
  expect((await again.run('print(os.getuid())')).text).toContain('65534')
  await again.call('kernel.release')

  expect(await user.labhost(['kernelspec', 'install', '--on', 'cluster', '--resources', 'cpus=2'])).toMatchObject({
    status: 0,
  })
  const notebook = await openNotebook(user, 'labhost-on-cluster')
  expect((await notebook.run(whoAndWhere)).stdout).toBe('65534 2\n')
  const jobs = cluster.jobs()
  await notebook.manage('restart')
  expect((await notebook.run('os')).reply.ename).toBe('NameError')
  expect(cluster.jobs()).toEqual(jobs)
  await notebook.send('shutdown_request', { restart: false }).until('shutdown_reply')
  await cluster.untilNothingRuns()
})

test('a slow value comes back from its snapshot, an export replaces no other file, and a child agent works there', async () => {
  const model = await scriptedModel(() => runCell('import os; host.submit_output(os.getuid(), ["Looked"])'))
  const config = {
    plugins: [record, completion, llm, delegation],
    env: { ...model.env, LABHOST_KERNEL_PYTHON: olderPython() },
  }
  const session = await sessionOn(await remoteHost(cluster.options(), config), 'plain')
  await session.run('import os, time\nslow = [os.urandom(8).hex(), time.sleep(2.5)]')
  const before = await session.evaluate('time.sleep(1)\nslow')
  await session.call('kernel.release')
  expect((await session.call('kernel.restore', { names: ['slow'] })).restored).toEqual(['slow'])
  expect(await session.evaluate('slow')).toEqual(before)

  await session.call('write_file', { path: 'mine.ipynb', content: '{}' })
  await expect(session.call('session_export', { path: 'mine.ipynb' })).rejects.toThrow(
    /already exists, with other content/,
  )
  expect(await session.call('session_export', { path: 'out/a.ipynb' })).toMatchObject({ path: 'out/a.ipynb' })
  expect(await session.evaluate('host.delegate("Look", output_schema={"type": "integer"})["output"]')).toBe(65534)
})
