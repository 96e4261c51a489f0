import { existsSync, mkdirSync, readlinkSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { createHost } from 'labhost'
import { describe, expect, onTestFinished, test } from 'vitest'
import { testUser } from '../support/cli.ts'
import { evaluate, python, tempFolder, testHost } from '../support/host.ts'
import { mcpOverStdio } from '../support/mcp.ts'

describe('where the sandbox does not work', () => {
  const options = { kernel: { bubblewrap: '/no/bwrap' } }
  const setUp = (LABHOST_SANDBOX = 'auto') =>
    testUser(
      { 'c.ts': `export default ${JSON.stringify({ options })}`, 'a.py': 'print("ran")' },
      { LABHOST_SANDBOX, LABHOST_CONFIG: 'c.ts' },
    )
  const refusal = /cells are refused.*Install it with.*bubblewrap/s

  test("an agent's cell is refused with the remedy, and the other methods work", async () => {
    const user = setUp()
    const code = 'open("ran", "w")'
    const { client, output } = await user.serve(['--workspace', '.'])
    const session = await client.openSession()
    expect(output.stderr).toMatch(refusal)
    await expect(session.call('kernel.execute', { code })).rejects.toThrow(refusal)
    await expect(session.call('kernel.vars')).rejects.toThrow(refusal)
    expect((await session.call('capabilities')).sandbox).toMatchObject({
      kind: null,
      reason: expect.stringContaining('/no/bwrap'),
    })
    expect(await (await mcpOverStdio(user)).run(code)).toMatchObject({
      isError: true,
      text: expect.stringMatching(refusal),
    })
    expect((await user.labhost(['call', 'kernel.execute', JSON.stringify({ code })])).json().error.message).toMatch(
      refusal,
    )
    expect((await user.labhost(['doctor'])).stdout).toMatch(/warning +sandbox +There is no sandbox/)
    expect(existsSync(join(user.cwd, 'ran'))).toBe(false)
  })

  test("a program's cells are refused too, and a child agent's even beside a person's own", async () => {
    const config = { options, dataDir: tempFolder(), workspace: tempFolder() }
    const program = await createHost(config, { env: { LABHOST_KERNEL_PYTHON: python } })
    onTestFinished(() => program.close())
    await expect((await program.openSession()).call('kernel.execute', { code: '1' })).rejects.toThrow(refusal)

    const own = await testHost({ options })
    expect(await evaluate(own, '1')).toBe(1)
    await expect(own.narrow(own.session, {}).call('kernel.execute', { code: '1' })).rejects.toThrow(refusal)
  })

  test("a person's own file runs, with a notice", async () => {
    expect(await setUp().labhost(['run', 'a.py'])).toMatchObject({
      stdout: 'ran\n',
      stderr: expect.stringContaining('There is no sandbox, so cells can do whatever this account can'),
    })
  })

  test('an operator can turn it off', async () => {
    expect(await (await mcpOverStdio(setUp('off'))).run('6 * 7')).toMatchObject({ text: expect.stringContaining('42') })
  })

  test('required refuses everything', async () => {
    const stopped = { status: 2, stdout: '', stderr: expect.stringContaining('A sandbox is required') }
    expect(await setUp('required').labhost(['run', 'a.py'])).toMatchObject(stopped)
    expect(await setUp('required').labhost(['serve', '--port', '0'])).toMatchObject(stopped)
    const host = await testHost({ team: { users: {} }, options })
    await expect(host.run('1')).rejects.toThrow('A sandbox is required')
  })
})

test('where bubblewrap is not installed, it is fetched without root, once', async () => {
  // In a namespace of its own, the command finds the system's bubblewrap covered, and is not root.
  const covering =
    'for program in /usr/bin/bwrap /usr/local/bin/bwrap; do [ ! -e $program ] || mount --bind /dev/null $program; done'
  const through = [
    'unshare',
    '-rm',
    'sh',
    '-c',
    `${covering}; exec unshare --map-user=65534 --map-group=65534 "$@"`,
    'sh',
  ]
  // With nothing but Python and a shell's usual programs, as on a cluster's login node.
  const bin = join(tempFolder(), 'bin')
  mkdirSync(bin)
  for (const name of ['unshare', 'sh', 'mount']) symlinkSync(`/usr/bin/${name}`, join(bin, name))
  symlinkSync(python, join(bin, 'python3'))

  for (const PATH of [bin, '/usr/bin']) {
    const user = testUser({ 'a.py': 'print(host.capabilities()["sandbox"]["kind"])' }, { PATH }, through)
    expect(await user.labhost(['run', 'a.py'])).toMatchObject({ status: 0, stdout: 'bubblewrap\n' })
    expect(readlinkSync(join(user.home, '.cache/labhost/bubblewrap/bwrap'))).toMatch(/usr\/bin\/bwrap$/)
    expect((await user.labhost(['doctor'], { PATH: bin })).stdout).toMatch(/ok +sandbox +bubblewrap/)
  }
})
