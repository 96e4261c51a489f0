import record from 'labhost/plugins/record'
import { expect, test } from 'vitest'
import { sessionOn, sharedCluster } from '../support/cluster.ts'
import { errorOf, noticeKinds, printed } from '../support/host.ts'
import { olderPython } from '../support/ipykernel.ts'
import { remoteHost } from '../support/remote.ts'

const cluster = sharedCluster({ accounting: true })
const hostWith = (settings = {}) =>
  remoteHost(cluster.options(settings), { plugins: [record], env: { LABHOST_KERNEL_PYTHON: olderPython() } })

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
