import { readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createHost } from 'labhost'
import { createClient } from 'labhost/client'
import { expect, onTestFinished, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { evaluate, eventually, noticeKinds, python, tempFolder } from '../support/host.ts'

const team = { users: { first: { projects: ['lab'] }, second: { projects: ['clinic'] } } }
const teamUser = () =>
  testUser({ 'team.ts': `export default ${JSON.stringify({ team })}` }, { LABHOST_CONFIG: 'team.ts' })
const kernelOf = (session) => ({ run: (code: string) => session.call('kernel.execute', { code }) })

async function start(config: object) {
  const host = await createHost(config, { env: { ...process.env, LABHOST_KERNEL_PYTHON: python } })
  onTestFinished(() => host.close())
  return host
}

test('under "labhost console", a member can neither read nor replace the file of another', async () => {
  const user = teamUser()
  const { output } = user.start(['console', '--no-open'])
  const url = await eventually(() => new URL(output.stdout).origin)
  async function sessionOf(name: string) {
    const { token } = (await user.labhost(['token', 'create', '--json', '--user', name])).json()
    return createClient({ url, token }).openSession()
  }
  const [first, second] = [await sessionOf('first'), await sessionOf('second')]
  await first.call('write_file', { path: 'mine.txt', content: 'of first' })
  expect(await evaluate(kernelOf(second), 'import glob\nglob.glob("*.t*")')).toEqual([])
  await second.call('write_file', { path: 'mine.txt', content: 'of second' })
  expect((await first.call('read_file', { path: 'mine.txt' })).content).toContain('of first')
  expect(readdirSync(user.cwd)).toEqual(['team.ts'])
})

test.each(['console', 'sessions'])('"labhost %s" refuses to give a team one workspace', async (command) => {
  const { child, output, ended } = teamUser().start([command, '--workspace', '.'])
  await eventually(() => expect(child.exitCode ?? output.stdout).not.toBe(''))
  expect(output.stdout).toBe('')
  expect(await ended).toMatchObject({ status: 2, stderr: expect.stringContaining('a workspace of its own') })
})

test("a session that leaves a shared folder takes its cells' files, and its next cell says so", async () => {
  const [workspace, dataDir] = [tempFolder(), tempFolder()]
  const before = await start({ workspace, dataDir })
  const session = await before.openSession()
  await kernelOf(session).run('for name in ("kept.txt", "replaced.txt"): open(name, "w").write("mine")')
  await before.close()
  writeFileSync(join(workspace, 'replaced.txt'), 'of another')

  const kernel = kernelOf(await (await start({ team, dataDir })).resumeSession(session.id))
  expect(noticeKinds(await kernel.run('import glob'))).toContain('workspace_separated')
  expect(await evaluate(kernel, '{name: open(name).read() for name in glob.glob("*")}')).toEqual({ 'kept.txt': 'mine' })
})

test("a host without the team's config shows an agent nothing of the members' sessions", async () => {
  const dataDir = tempFolder()
  const teams = await start({ team, dataDir })
  const { token } = teams.createToken({ kind: 'agent', user: 'first' })
  await createClient({ url: (await teams.listen(0)).url, token }).openSession()
  const own = await (await start({ dataDir, workspace: tempFolder() })).openSession({ project: 'lab' })
  expect((await own.call('frames')).frames).toMatchObject([{ frame_id: own.id }])
})

test("what one member leaves among packages or at home does not run in another's kernel", async () => {
  const users = { first: { projects: ['lab'] }, second: { projects: ['lab'] } }
  const user = testUser(
    { 'team.ts': `export default ${JSON.stringify({ team: { users } })}` },
    { LABHOST_CONFIG: 'team.ts' },
  )
  const { output } = user.start(['console', '--no-open'])
  const url = await eventually(() => new URL(output.stdout).origin)
  async function valueFor(name: string, code: string) {
    const { token } = (await user.labhost(['token', 'create', '--json', '--user', name])).json()
    return evaluate(kernelOf(await createClient({ url, token }).openSession()), code)
  }
  const paths =
    'import os, sysconfig\npaths = [sysconfig.get_path("purelib") + "/left.py", os.path.expanduser("~/left")]'
  await valueFor('first', `${paths}\n[open(path, "w").close() for path in paths]`)
  const exist = `${paths}\n[os.path.exists(path) for path in paths]`
  expect([await valueFor('second', exist), await valueFor('first', exist)]).toEqual([
    [false, false],
    [true, true],
  ])
})
