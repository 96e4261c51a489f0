import { existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { type Config, createHost, definePlugin } from 'labhost'
import type { Cell } from 'labhost/plugins/kernel/contract'
import { expect, onTestFinished, test } from 'vitest'
import { testUser } from '../../test/support/cli.ts'
import { evaluate, eventually, noticeKinds, python, tempFolder } from '../../test/support/host.ts'

/** Each kernel leaves a file in its workspace as it boots, and asks the host something once it has a session. */
const witnessSource = `
import os, time
open(f"booted-{time.time_ns()}", "w").close()
def install(host):
    host.witnessed = host.kernel.cells()
`

async function servingHost(config: Config = {}) {
  const folder = tempFolder({ 'witness.py': witnessSource })
  const witness = definePlugin({ id: 'witness', apiVersion: 1, python: pathToFileURL(join(folder, 'witness.py')) })
  const dataDir = join(folder, 'data')
  const env = { PATH: process.env.PATH, HOME: folder, LABHOST_KERNEL_PYTHON: python }
  const host = await createHost({ plugins: [witness], dataDir, ...config }, { env, serving: true, log: () => {} })
  onTestFinished(() => host.close())
  await host.listen(0)
  const boots = () =>
    readdirSync(config.workspace ?? dataDir, { recursive: true, encoding: 'utf8' }).filter((path) =>
      path.includes('booted-'),
    )
  const open = async (request = {}) => {
    const session = await host.openSession(request)
    return { ...session, run: (code: string) => session.call<Cell>('kernel.execute', { code }) }
  }
  return {
    host,
    dataDir,
    boots,
    open,
    untilBoots: (count: number) => eventually(() => expect(boots()).toHaveLength(count)),
  }
}

test('each new session gets a kernel that was started before it, in its own workspace', async () => {
  const { boots, open, untilBoots, dataDir } = await servingHost()
  for (const count of [1, 2]) {
    await untilBoots(count)
    const before = boots()
    const session = await open({ name: `number ${count}` })
    const first = await session.run('import os')
    expect(first).toMatchObject({ status: 'ok', generation: 1, execution_count: 1 })
    expect(noticeKinds(first)).not.toContain('kernel_start')
    const [folder, files, witnessed] = await evaluate(
      session,
      'os.getcwd(), os.listdir(), len(host.witnessed["cells"])',
    )
    expect([folder, witnessed]).toEqual([join(dataDir, 'workspaces', session.id), 1])
    expect(files).toHaveLength(1)
    expect(before).toContain(join('workspaces', session.id, files[0]))
  }
})

test('a spare is not used once the packages have changed', async () => {
  const { open, untilBoots, dataDir } = await servingHost()
  await untilBoots(1)
  const packages = readdirSync(dataDir, { recursive: true, encoding: 'utf8' }).find((path) =>
    path.endsWith('site-packages'),
  )
  writeFileSync(join(dataDir, packages ?? '', 'new.pth'), 'import sys; sys.saw_new_package = True\n')
  expect(await evaluate(await open(), '__import__("sys").saw_new_package')).toBe(true)
})

test('spares are limited in number, and leave no folder behind', async () => {
  const { host, open, untilBoots, dataDir } = await servingHost({ options: { kernel: { spares: 1 } } })
  await untilBoots(1)
  const other = await open({ project: 'other' })
  await other.run('1')
  // The default project's spare makes way for one in the project that is in use.
  await untilBoots(2)
  await eventually(() => expect(readdirSync(join(dataDir, 'workspaces'))).toHaveLength(2))
  await host.close()
  for (const folder of ['workspaces', 'sessions']) expect(readdirSync(join(dataDir, folder))).toEqual([other.id])
})

test('the folders of a spare whose host was killed go at the next start', async () => {
  const user = testUser()
  const { child, ended } = await user.serve()
  const workspaces = join(user.dataDir, 'workspaces')
  await eventually(() => expect(existsSync(workspaces) && readdirSync(workspaces)).toHaveLength(1))
  child.kill('SIGKILL')
  await ended
  expect((await user.labhost(['sessions', '--json'])).json()).toEqual({ sessions: [] })
  expect(readdirSync(workspaces)).toEqual([])
})
