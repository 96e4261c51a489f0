// These use the real PyPI and conda-forge, or the mirrors that this machine is set up with.

import { execFileSync } from 'node:child_process'
import { existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { delimiter, join } from 'node:path'
import { afterAll, expect, test } from 'vitest'
import { consoleOpener, sharedBrowser } from '../support/browser.ts'
import { testUser } from '../support/cli.ts'
import { condaChannel } from '../support/conda-channel.ts'
import { unzip } from '../support/crates.ts'
import { eventually, python, tempFolder } from '../support/host.ts'

const cache = mkdtempSync(join(tmpdir(), 'labhost-test-'))
afterAll(() => rmSync(cache, { recursive: true, force: true }))
const layers = () => readdirSync(join(cache, 'labhost/packages/own/layers'))

const openConsole = consoleOpener(sharedBrowser())

const noConda = (process.env.PATH ?? '')
  .split(delimiter)
  .filter((folder) => !['micromamba', 'mamba', 'conda'].some((name) => existsSync(join(folder, name))))
  .join(delimiter)

function scientist(files = {}, variables = {}) {
  const given = { XDG_CACHE_HOME: cache, LABHOST_KERNEL_PYTHON: undefined, LABHOST_UNATTENDED_APPROVAL: 'allow' }
  const user = testUser(files, { ...given, ...variables })
  async function call(method: string, input = {}) {
    const ended = await user.labhost(['call', method, JSON.stringify(input)])
    return ended.status === 0 ? ended.json().result : Promise.reject(new Error(ended.stdout + ended.stderr))
  }
  return { ...user, call }
}

test('a named environment is built once for two projects, and is whole or absent after a kill', async () => {
  const [one, other] = [scientist({ 'a.py': 'import six; print(six.__version__)' }), scientist()]
  const request = { name: 'work', packages: ['six==1.16.0'] }
  const killed = one.start(['call', 'envs.create', JSON.stringify(request)])
  await expect.poll(() => killed.output.stderr, { timeout: 300_000, interval: 20 }).toContain('Installing')
  await eventually(() => expect(layers()).toHaveLength(1))
  killed.child.kill('SIGKILL')
  await killed.ended
  expect(await one.call('envs.list')).toEqual({ environments: [] })
  expect((await one.labhost(['run', 'a.py', '--env', 'work'])).stderr).toContain('no environment "work"')

  expect(await one.call('envs.create', request)).toMatchObject({ packages: { six: '1.16.0' }, replaced: false })
  expect(await one.labhost(['run', 'a.py', '--env', 'work'])).toMatchObject({ status: 0, stdout: '1.16.0\n' })
  await one.call('kernel.choose', { env: 'work' })
  expect((await one.labhost(['run', 'a.py'])).stderr).toContain('from the environment work')

  const second = await other.labhost(['call', 'envs.create', JSON.stringify({ ...request, name: 'mine' })])
  expect([second.status, /Installing|Downloading/.test(second.stderr), layers().length]).toEqual([0, false, 1])
  await one.call('envs.delete', { name: 'work' })
  expect(layers()).toHaveLength(1)
  await other.call('envs.delete', { name: 'mine' })
  expect(layers()).toEqual([])

  await expect(one.call('envs.create', { name: 'x', packages: ['six<1.0', 'python-dateutil==2.9.0'] })).rejects.toThrow(
    /cannot be installed together.*python-dateutil.*six/s,
  )
})

test('the console lists a named environment, and the next kernel runs in it', async () => {
  const { host, page, click, see, run, show } = await openConsole({
    env: { LABHOST_KERNEL_PYTHON: '' },
    rules: [{ method: 'envs.create', decision: 'allow' }],
  })
  await host.call('envs.create', { name: 'work', packages: ['six==1.16.0'] })
  await show()
  await page.getByText('Environment', { exact: true }).click()
  await page.getByText(/^work: Python 3/).click()
  await see('six 1.16.0')
  await click('button', 'Use work')
  await see(/Python 3\S+ is chosen/)
  await run('import six; print("imported", six.__version__)')
  await see('imported 1.16.0')
  await see('from the environment work')
})

test("a project's own files are honoured", async () => {
  const script = 'import six; print(six.__version__)'
  const user = scientist({
    'a.py': script,
    'inline.py': `# /// script\r\n# dependencies = [\r\n#   "six==1.16.0",\r\n# ]\r\n# ///\r\n${script}`,
    'requirements.txt': Buffer.from('\ufeff# frozen\r\n-r more/base.txt\r\n', 'utf16le'),
    'more/base.txt': 'Six==1.16.0\n',
    'hashed.txt': `six==1.16.0 \\\n  --hash=sha256:${'0'.repeat(64)}\n`,
    'locked/pyproject.toml':
      '[project]\nname = "mine"\nversion = "1"\ndescription = "x"\ndependencies = ["six"]\nrequires-python = ">=3.10"\n' +
      '[build-system]\nrequires = ["flit_core"]\nbuild-backend = "flit_core.buildapi"\n',
    'locked/src/mine/__init__.py': 'name = "my own"',
    'b.py': 'import mine, six; print(mine.name, six.__version__)',
  })
  expect(await user.labhost(['run', 'inline.py'])).toMatchObject({ status: 0, stdout: '1.16.0\n' })
  expect(await user.call('envs.create', { name: 'project' })).toMatchObject({ packages: { six: '1.16.0' } })
  await expect(user.call('envs.create', { name: 'x', file: 'hashed.txt' })).rejects.toThrow(
    'No file of six has a checksum',
  )
  await expect(user.call('envs.create', { name: 'x', file: 'absent.txt' })).rejects.toThrow('absent.txt is not there')

  const [tools] = readdirSync(join(cache, 'labhost/environments')).filter((name) => !name.endsWith('.lock'))
  const uv = join(cache, 'labhost/environments', tools, 'current/bin/uv')
  execFileSync(uv, ['lock', '--system-certs', '--no-cache', '--python', python, '--upgrade-package', 'six==1.16.0'], {
    cwd: join(user.cwd, 'locked'),
    stdio: 'pipe',
  })
  const locked = await user.labhost(['run', 'b.py', '--env', 'locked/pyproject.toml'])
  expect(locked, locked.stderr).toMatchObject({ status: 0, stdout: 'my own 1.16.0\n' })
})

test.for([
  ['the solver that this machine has', process.env.PATH],
  ['no solver', noConda],
])("conda packages come from the user's channel into a running kernel, with %s", async ([, PATH]) => {
  const channel = await condaChannel([
    { name: 'aligner', version: '1.0' },
    { name: 'aligner', version: '2.0' },
    { name: 'counter', version: '1.0', depends: ['aligner <2'] },
  ])
  const script =
    'x = 1\n# %%\n%conda install -y aligner\n!aligner\n# %%\nhost.kernel.install("counter", "conda")\n!aligner; counter\nprint(x)'
  const user = scientist({ 'a.py': script }, { PATH, LABHOST_KERNEL_PYTHON: python })
  writeFileSync(join(user.home, '.condarc'), `channels:\n  - ${channel.url}\n`)
  const ran = await user.labhost(['run', 'a.py'])
  expect(ran.stdout, ran.stderr).toMatch(/aligner 2.0 activated.*aligner 1.0 activated\s+counter 1.0 activated\s+1\n$/s)
  await expect(user.call('kernel.install', { packages: ['aligner>=2'], source: 'conda' })).rejects.toThrow(
    /cannot be installed together.*counter.*aligner/s,
  )
})

test('a crate of an environment.yml replays for someone who has nothing, even with no network', async () => {
  const author = scientist({
    // This build of Python lacks some of Linux's constants.
    'environment.yml':
      'channels: [conda-forge]\ndependencies:\n  - python=3.11.7\n  - jq\n  - pip:\n    - six==1.16.0\nvariables:\n  SAMPLE: s1\n',
    'a.py': `import os, six, sys
open("a.json", "w").write(f'{{"a": "{six.__version__} {sys.version_info[1]} {os.environ["SAMPLE"]}"}}')
!jq -r .a a.json > a.txt
!cat a.txt; which jq`,
  })
  const ran = await author.labhost(['run', 'a.py', '--env', 'environment.yml', '--json'])
  expect(ran.stderr).toMatch(/1.16.0 11 s1\s+\S+layers\S+jq/)
  const [crate, packed] = ['a.zip', 'packed.zip'].map((name) => join(author.cwd, name))
  await author.labhost(['export', ran.json().session, '--out', crate])
  expect(String((await unzip(crate))['environment.yml'])).toMatch(/python=3\.11\.7\n.* jq=.* six==1\.16\.0/s)
  expect(await author.labhost(['export', ran.json().session, '--with-packages', '--out', packed])).toMatchObject({
    status: 0,
  })

  const reviewer = testUser({}, { XDG_CACHE_HOME: cache })
  const unbuilt = await reviewer.labhost(['replay', crate])
  expect(unbuilt.status, unbuilt.stdout).toBe(3)
  expect(unbuilt.stderr).toMatch(/Missing. Packages: .*jq.*--install would build .*conda-forge/s)
  const built = await reviewer.labhost(['replay', crate, '--install'])
  expect(built.status, built.stdout + built.stderr).toBe(0)
  expect(await reviewer.labhost(['replay', crate])).toMatchObject({
    status: 0,
    stderr: expect.not.stringContaining('Missing'),
  })

  const bare = { XDG_CACHE_HOME: tempFolder(), LABHOST_KERNEL_PYTHON: undefined, PATH: noConda }
  const offline = await testUser({}, bare, ['unshare', '--map-root-user', '--net']).labhost([
    'replay',
    packed,
    '--install',
  ])
  expect(offline.status, offline.stdout + offline.stderr).toBe(0)
  expect(offline.stdout).toMatch(/a.txt +identical/)
})
