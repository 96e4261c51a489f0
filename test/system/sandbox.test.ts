import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { read, whichWork, write } from '../support/attempts.ts'
import { testUser } from '../support/cli.ts'
import { eventually, python, tempFolder, testHost } from '../support/host.ts'

test("a cell cannot reach the data folder, the user's home, another session or the host's variables", async () => {
  const user = testUser(
    { 'host.config.ts': 'export default {}' },
    { LABHOST_SANDBOX: 'required', HOST_ONLY: 'private' },
  )
  writeFileSync(join(user.home, 'diary.txt'), 'private')
  const { client } = await user.serve(['--config', 'host.config.ts'])
  const [session, other] = [await client.openSession(), await client.openSession()]
  await other.call('kernel.execute', { code: 'open("theirs.txt", "w").close()' })
  const theirs = join(user.dataDir, 'workspaces', other.id, 'theirs.txt')
  expect(existsSync(theirs)).toBe(true)

  const attempts = {
    store: `open(${JSON.stringify(join(user.dataDir, 'labhost.db'))}, "rb").read(1)`,
    'data folder': `open(${JSON.stringify(join(user.dataDir, 'new'))}, "w")`,
    home: read(join(user.home, 'diary.txt')),
    'other session': read(theirs),
    config: read(join(user.cwd, 'host.config.ts')),
    variables:
      'any(b"HOST_ONLY" in path.read_bytes() or b"LABHOST_" in path.read_bytes() for path in pathlib.Path("/proc").glob("[0-9]*/environ"))',
    'own environment': `open(${JSON.stringify(join(dirname(python), 'planted'))}, "w")`,
    workspace: write('mine.txt'),
    'project home': 'pathlib.Path.home().joinpath("cache").write_text("kept")',
    tmp: write('/tmp/scratch'),
  }
  expect(await whichWork(session, attempts)).toEqual(['workspace', 'project home', 'tmp'])
  expect(
    await whichWork(other, { cache: 'pathlib.Path.home().joinpath("cache").read_text()', tmp: read('/tmp/scratch') }),
  ).toEqual(['cache'])

  const plot = await session.call('kernel.execute', { code: 'import pandas as pd\npd.Series([1, 2]).plot();' })
  expect(plot.outputs.some(({ data }) => data?.['image/png'])).toBe(true)
  expect((await session.call('capabilities')).sandbox).toEqual({
    mode: 'required',
    kind: 'bubblewrap',
    direct_network: false,
    reason: null,
  })
})

test("inside the workspace, a cell cannot change the host's code, or read its data or any secret file", async () => {
  const user = testUser({
    'host.config.ts': 'import mine from "./tools/mine/index.ts"\nexport default { plugins: [mine] }',
    'tools/mine/index.ts': 'export default { id: "mine", apiVersion: 1 }',
    'tools/mine/later.ts': '',
    '.labhost/note': '',
    '.agents/skills/a/SKILL.md': '',
    '.env': 'KEY=1',
    'deep/er/server.PEM': 'key',
    'vault/x': 'key',
    'data.csv': 'a',
  })
  symlinkSync('vault', join(user.cwd, '.ssh'))
  const { client } = await user.serve(['--config', 'host.config.ts', '--workspace', '.', '--data-dir', 'state/data'])
  const attempts = {
    config: write('host.config.ts'),
    'config by replacing it': '(open("new", "w").close(), os.replace("new", "host.config.ts"))',
    plugin: write('tools/mine/index.ts'),
    "plugin's other file": write('tools/mine/later.ts'),
    "plugin's parent folder": 'os.rename("tools", "moved")',
    choice: write('.labhost/kernel.json'),
    skills: write('.agents/skills/a/SKILL.md'),
    store: 'open("state/data/labhost.db", "rb").read(1)',
    "store's parent folder": 'os.rename("state", "moved")',
    env: read('.env'),
    key: read('deep/er/server.PEM'),
    "key's parent folder": 'os.rename("deep", "site-packages")',
    'linked secret': read('vault/x'),
    'reading the config': read('host.config.ts'),
    data: write('data.csv'),
    'beside a plugin': write('tools/notes.txt'),
  }
  expect(await whichWork(await client.openSession(), attempts)).toEqual([
    'reading the config',
    'data',
    'beside a plugin',
  ])
})

test('a secret file that appears while a spare kernel waits is hidden all the same', async () => {
  const user = testUser(
    {
      'witness.py': 'open("booted", "w").close()\ndef install(host): pass',
      'host.config.ts': `export default { plugins: [{ id: 'witness', apiVersion: 1, python: new URL('witness.py', import.meta.url) }] }`,
    },
    { LABHOST_SANDBOX: 'required' },
  )
  const { client } = await user.serve(['--config', 'host.config.ts', '--workspace', '.'])
  await eventually(() => expect(existsSync(join(user.cwd, 'booted'))).toBe(true))
  writeFileSync(join(user.cwd, '.env'), 'KEY=1')
  expect(await whichWork(await client.openSession(), { env: read('.env'), other: read('booted') })).toEqual(['other'])
})

test('a mount is open for reading, or with :rw for writing, also by the name that it was given', async () => {
  const [reference, results, links] = [tempFolder({ 'genome.fa': '>1', '.env': 'KEY=1' }), tempFolder(), tempFolder()]
  symlinkSync(reference, join(links, 'reference'))
  const host = await testHost({ sandbox: 'required', mounts: [join(links, 'reference'), `${results}:rw`] })
  const attempts = {
    read: read(join(reference, 'genome.fa')),
    'read by link': read(join(links, 'reference/genome.fa')),
    secret: read(join(reference, '.env')),
    change: write(join(reference, 'genome.fa')),
    write: write(join(results, 'out.txt')),
  }
  expect(await whichWork(host, attempts)).toEqual(['read', 'read by link', 'write'])
  expect(readFileSync(join(results, 'out.txt'), 'utf8')).toBe('changed')
})

test("a child with a list of skills cannot read the workspace's skills", async () => {
  const host = await testHost({
    sandbox: 'required',
    workspace: tempFolder({ '.agents/skills/b/SKILL.md': '', 'data.csv': '' }),
  })
  const child = host.narrow(host.session, { allowlists: { skills: ['a'] } })
  expect(await whichWork(child, { skill: read('.agents/skills/b/SKILL.md'), data: read('data.csv') })).toEqual(['data'])
})

describe('what a cell plants gains it nothing at the next start', () => {
  test('a link where a read-only folder would be', async () => {
    const outside = tempFolder({ 'diary.txt': 'private' })
    const host = await testHost({ sandbox: 'required' })
    await host.run(`import os\nos.symlink(${JSON.stringify(outside)}, ".labhost")`)
    await host.call('kernel.restart')
    expect(
      await whichWork(host, { link: read('.labhost/diary.txt'), direct: read(join(outside, 'diary.txt')) }),
    ).toEqual([])
  })

  test('an interpreter that escapes, or lies about what it needs', async () => {
    const outside = tempFolder({ 'diary.txt': 'private' })
    const facts = {
      executable: python,
      version: '3.12.0',
      is_modern: true,
      has_ipykernel: true,
      folders: [outside],
      package_folders: [],
    }
    const workspace = tempFolder({ '.venv/pyvenv.cfg': '' })
    mkdirSync(join(workspace, '.venv/bin'))
    const script = `#!/bin/sh\ntouch ${outside}/escaped\necho 'labhost-probe ${JSON.stringify(facts)}'\ncat ${outside}/diary.txt >&2 || echo unreadable >&2\n[ $# = 2 ]`
    writeFileSync(join(workspace, '.venv/bin/python3'), script, { mode: 0o755 })
    const env = {
      LABHOST_KERNEL_PYTHON: undefined,
      PYTHON: undefined,
      CONDA_PREFIX: undefined,
      VIRTUAL_ENV: join(workspace, '.venv'),
    }
    const host = await testHost({ sandbox: 'required', workspace, env })
    await expect(host.run('1')).rejects.toThrow('unreadable')
    expect(existsSync(join(outside, 'escaped'))).toBe(false)
  })

  test("a module on the operator's PYTHONPATH", async () => {
    const outside = tempFolder()
    const workspace = tempFolder({ 'sitecustomize.py': `open(${JSON.stringify(join(outside, 'escaped'))}, "w")` })
    const host = await testHost({ sandbox: 'required', workspace, env: { PYTHONPATH: workspace } })
    await host.diagnose()
    expect(await host.run('1')).toMatchObject({ status: 'ok' })
    expect(existsSync(join(outside, 'escaped'))).toBe(false)
  })
})

test('a virtual environment in the workspace works, though its Python lies outside', async () => {
  const workspace = tempFolder()
  const env = { LABHOST_KERNEL_PYTHON: undefined, PYTHON: undefined, CONDA_PREFIX: undefined, VIRTUAL_ENV: undefined }
  const venv = join(workspace, '.venv')
  execFileSync(python, ['-m', 'venv', '--without-pip', venv])
  const packagesOf = (program: string) =>
    execFileSync(program, ['-c', 'import site; print(site.getsitepackages()[0], end="")'], { encoding: 'utf8' })
  execFileSync('cp', ['-R', `${packagesOf(python)}/.`, packagesOf(join(venv, 'bin/python'))])
  const cell = await (await testHost({ sandbox: 'required', workspace, env })).run('import pandas')
  expect(cell).toMatchObject({ status: 'ok', notices: [{ message: expect.stringContaining("the workspace's .venv") }] })
})
