import { execFileSync, spawnSync } from 'node:child_process'
import { copyFileSync, existsSync, readdirSync, readFileSync, utimesSync } from 'node:fs'
import { constants } from 'node:os'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, onTestFinished, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { eventually, printed, tempFolder } from '../support/host.ts'

/** A Python environment is made of links, which later versions of sshfs follow only if told to. */
const followsLinks = spawnSync('sshfs', ['-h']).stdout.includes('no_contain_symlinks')
  ? ['-o', 'no_contain_symlinks']
  : []

/** A machine with its own sshfs mount of `shared`. As on real ones, neither its locks nor its cache reach another. */
function machine(name: string, shared: string) {
  const [mounted, bin] = [tempFolder(), tempFolder({ ssh: 'exec /usr/lib/openssh/sftp-server' })]
  execFileSync('sshfs', [...followsLinks, '-o', `ssh_command=sh ${bin}/ssh`, `server:${shared}`, mounted], {
    stdio: 'ignore',
  })
  onTestFinished(() => void execFileSync('fusermount3', ['-uz', mounted]))
  const named = ['unshare', '--uts', 'sh', '-c', 'hostname "$0" && exec "$@"', name]
  return testUser({}, { LABHOST_DATA_DIR: mounted }, named)
}

/** The header's two format numbers are 2 with a write-ahead log, and 1 with a rollback journal. */
const usesLog = (dataDir: string) => readFileSync(join(dataDir, 'labhost.db'))[18] === 2

function backdateClaims(shared: string) {
  const earlier = new Date(Date.now() - 600_000)
  for (const name of readdirSync(join(shared, 'machines'))) utimesSync(join(shared, 'machines', name), earlier, earlier)
}

test('a data folder on a network has a rollback journal, and serves one machine at a time', async () => {
  const shared = tempFolder()
  const [login1, login2] = [machine('login1', shared), machine('login2', shared)]
  const { client, child, ended } = await login1.serve()
  const session = await client.openSession({ name: 'study' })
  const code = 'host.write_file("a.txt", "a"); print(host.save_artifact("a.txt")["size_bytes"])'
  expect(printed(await session.call('kernel.execute', { code }))).toBe('1\n')
  expect(usesLog(shared)).toBe(false)
  expect((await login1.labhost(['sessions'])).stdout).toContain(session.id)

  const refused = { status: 2, stderr: expect.stringMatching(/in use on the machine login1.*labhost unlock/) }
  expect(await login2.labhost(['sessions'])).toMatchObject(refused)
  expect(await login2.labhost(['backup', 'copy'])).toMatchObject(refused)
  expect(await testUser({}, { LABHOST_DATA_DIR: shared }).labhost(['sessions'])).toMatchObject(refused)
  expect(await login2.labhost(['unlock'])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('running on login1'),
  })

  child.kill()
  await ended
  expect((await login2.labhost(['sessions'])).stdout).toContain(session.id)
})

test('after a crash the same machine goes on at once, and another once it has unlocked the folder', async () => {
  const shared = tempFolder()
  const [node1, node2] = [machine('node1', shared), machine('node2', shared)]
  for (const name of ['first', 'second']) {
    const { client, child, ended } = await node1.serve()
    await client.openSession({ name })
    child.kill('SIGKILL')
    await ended
  }
  backdateClaims(shared)
  expect((await node2.labhost(['sessions'])).stderr).toContain('node1, last seen 10 min ago')
  expect((await node2.labhost(['unlock'])).stderr).toContain('node1 no longer holds')
  expect((await node2.labhost(['sessions'])).stdout).toMatch(/second.*\n.*first/)
})

test('a host that was only paused writes no more after the folder is unlocked', async () => {
  const shared = tempFolder()
  const [laptop, desktop] = [machine('laptop', shared), machine('desktop', shared)]
  const { client, child, url } = await laptop.serve()
  child.kill('SIGSTOP')
  backdateClaims(shared)
  expect(await desktop.labhost(['unlock'])).toMatchObject({ status: 0 })
  child.kill('SIGCONT')
  await eventually(async () => expect(await (await fetch(`${url}/healthz`)).text()).toContain('unlocked from another'))
  await expect(client.openSession({ name: 'late' })).rejects.toThrow()
  expect(await desktop.labhost(['sessions'])).toMatchObject({ status: 0, stdout: expect.not.stringContaining('late') })
})

test.each([
  ['was closed', ['labhost.db']],
  ['a crash left with commits in its log', ['labhost.db', 'labhost.db-wal', 'labhost.db-shm']],
])('a store with a write-ahead log that %s is converted whole', async (_, files) => {
  const [local, shared] = [testUser(), tempFolder()]
  const { client, child, ended } = await local.serve()
  const { id } = await client.openSession()
  child.kill(files.length > 1 ? 'SIGKILL' : 'SIGTERM')
  await ended
  for (const name of files) copyFileSync(join(local.dataDir, name), join(shared, name))
  expect(usesLog(shared)).toBe(true)

  expect((await machine('login1', shared).labhost(['sessions'])).stdout).toContain(id)
  expect([usesLog(shared), existsSync(join(shared, 'labhost.db-wal'))]).toEqual([false, false])
  const store = new Sqlite(join(shared, 'labhost.db'))
  expect(store.pragma('integrity_check', { simple: true })).toBe('ok')
  store.close()
})

/** A seccomp filter under which each attempt to lock fails, as it does on NFS whose lock service is down. */
function noLocksFilter() {
  const [load, jumpIfEqual, answer] = [0x20, 0x15, 0x06]
  const [fcntl, setLock] = [process.arch === 'x64' ? 72 : 25, 6]
  const steps = [
    [load, 0, 0],
    [jumpIfEqual, 3, fcntl],
    [load, 0, 24],
    [jumpIfEqual, 1, setLock],
    [answer, 0, 0x50000 + constants.errno.ENOLCK],
    [answer, 0, 0x7fff0000],
  ]
  return new Uint8Array(
    new Uint32Array(steps.flatMap(([code, elseSkip, value]) => [code + (elseSkip << 24), value])).buffer,
  )
}

test('a data folder whose locks do not work is refused, and not waited for', async () => {
  const through = ['sh', '-c', 'exec bwrap --die-with-parent --dev-bind / / --seccomp 3 "$@" 3<filter', 'sh']
  const { status, stderr } = await testUser({ filter: noLocksFilter() }, {}, through).labhost(['sessions'])
  expect([status, stderr]).toEqual([2, expect.stringContaining('locks do not work')])
})
