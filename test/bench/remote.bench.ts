import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import type { SessionHandle } from 'labhost'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import type { Cell } from 'labhost/plugins/kernel/contract'
import remoteCompute from 'labhost/plugins/remote-compute'
import { createSshd } from '../support/sshd-server.ts'
import { alternate, type Benchmark, type Comparison, milliseconds, python, withHost } from './benchmark.ts'

const roundTripMs = 50
const timeCall = `import time
began = time.perf_counter()
host.capabilities()
print((time.perf_counter() - began) * 1000)`

async function run(session: SessionHandle, code: string): Promise<string> {
  const cell = await session.call<Cell>('kernel.execute', { code })
  if (cell.status !== 'ok') throw new Error(JSON.stringify(cell))
  return cell.outputs.map((output) => (output.output_type === 'stream' ? output.text : '')).join('')
}

async function compare(here: SessionHandle, there: SessionHandle, scp: () => Promise<unknown>): Promise<Comparison[]> {
  async function extra(work: string, time: (session: SessionHandle) => Promise<number>): Promise<Comparison> {
    const { measured, baseline } = await alternate(
      41,
      () => time(there),
      () => time(here),
    )
    return {
      work,
      beside: 'one round trip',
      measured: measured - baseline,
      baseline: roundTripMs,
      unit: 'ms',
      atMost: 1.5,
    }
  }
  const rows = [
    await extra('What a target adds to a trivial cell', (session) => milliseconds(() => run(session, '1 + 1'))),
    await extra('What a target adds to a host call', async (session) => Number(await run(session, timeCall))),
  ]
  await run(
    there,
    'import os\nwith open("large", "wb") as file:\n    for _ in range(1024): file.write(os.urandom(2**20))',
  )
  const measured = await milliseconds(() => there.call('save_artifact', { path: 'large' }))
  const baseline = await milliseconds(scp)
  return [
    ...rows,
    { work: 'Saving a 1 GiB artifact from a target', beside: 'scp', measured, baseline, unit: 'ms', atMost: 1.42 },
  ]
}

const benchmark: Benchmark = async () => {
  const sshd = createSshd()
  const relay = fileURLToPath(new URL('slow-link.ts', import.meta.url))
  const link = spawn(process.execPath, [...process.execArgv, relay, `${await sshd.setUp()}`, `${roundTripMs / 2}`])
  const [sshConfig, workspace, copy] = ['slow', 'work', 'copy'].map((name) => join(sshd.home, name)) as [
    string,
    string,
    string,
  ]
  try {
    writeFileSync(sshConfig, `Port ${String(await once(link.stdout, 'data')).trim()}\nInclude ${sshd.config}\n`)
    rmSync(join(sshd.home, '.bashrc'))
    const options = { 'remote-compute': { sshConfig, targets: { box: { python, sandbox: 'required' } } } }
    return await withHost(
      { plugins: [files, data, remoteCompute], options, unattendedApproval: 'allow' },
      async (host) => {
        const there = await host.openSession({ target: `box:${workspace}` })
        const scp = () => promisify(execFile)('scp', ['-F', sshConfig, `box:${join(workspace, 'large')}`, copy])
        return compare(host.session, there, scp).finally(() => host.deleteSession(there.id))
      },
    )
  } finally {
    link.kill()
    await sshd.tearDown()
  }
}

export default benchmark
