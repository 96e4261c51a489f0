import { execFileSync } from 'node:child_process'
import { mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { evaluate, eventually, python, tempFolder, testHost } from '../../test/support/host.ts'
import { packageIndex } from '../../test/support/package-index.ts'
import { buildEnvironment, builtPython } from '../environments/bootstrap.ts'
import { candidates, saveChoice } from './candidates.ts'
import { Options } from './options.ts'

const unset = { LABHOST_KERNEL_PYTHON: undefined, PYTHON: undefined, CONDA_PREFIX: undefined, VIRTUAL_ENV: undefined }

function bareEnvironment(folder: string) {
  execFileSync(python, ['-m', 'venv', '--without-pip', folder])
  return folder
}

test('interpreters are tried in a fixed order, and a named one stands alone', () => {
  const workspace = tempFolder({ '.venv/pyvenv.cfg': '' })
  const env = { PYTHON: '/p/python', CONDA_PREFIX: '/conda', VIRTUAL_ENV: '/venv', PATH: dirname(python) }
  const paths = (options: object) => candidates(workspace, Options.parse(options), env).map(({ path }) => path)
  expect(paths({ envDir: '/dir' })).toEqual([
    '/dir/.venv/bin/python3',
    '/p/python',
    '/conda/bin/python3',
    '/venv/bin/python3',
    join(workspace, '.venv/bin/python3'),
    join(dirname(python), 'python3'),
  ])
  saveChoice(workspace, { python: '/chosen/python' })
  expect(paths({ envDir: '/dir' })).toEqual(['/chosen/python'])
  expect(paths({ python: '/named/python' })).toEqual(['/named/python'])
})

test('a named interpreter that is unusable is an error, with the remedy', async () => {
  const bare = join(bareEnvironment(tempFolder()), 'bin/python3')
  const host = await testHost({ env: { LABHOST_KERNEL_PYTHON: bare } })
  await expect(host.run('1')).rejects.toMatchObject({
    code: 'unavailable',
    message: expect.stringContaining(`${bare} -m pip install ipykernel`),
  })
})

test('one without ipykernel is passed over with a notice, and a choice is saved for the next start', async () => {
  const host = await testHost({ env: { ...unset, PATH: `${dirname(python)}:/usr/bin:/bin` } })
  bareEnvironment(join(host.workspace, '.venv'))
  const { notices } = await host.run('1')
  expect(notices[0].message).toMatch(/Passed over: .*\.venv.*pip install ipykernel/)
  expect(notices[1].message).toContain('(from PATH)')

  await expect(host.call('kernel.choose', { python })).rejects.toMatchObject({ code: 'denied' })
  const trusting = await testHost({ unattendedApproval: 'allow', workspace: host.workspace, env: unset })
  await expect(trusting.call('kernel.choose', { python: '.venv/bin/python' })).rejects.toThrow('has no ipykernel')
  await trusting.call('kernel.choose', { python })
  expect((await trusting.run('1')).notices[0].message).toContain('.labhost/kernel.json')
})

test("installs reach the running kernel, and not another project's", async () => {
  const host = await testHost({ unattendedApproval: 'allow', env: await packageIndex(['labhostdemo']) })
  await host.run('kept = 1')
  await host.call('kernel.install', { packages: ['labhostdemo'] })
  expect(await evaluate(host, 'import labhostdemo\n[kept, labhostdemo.answer]')).toEqual([1, 42])
  await expect(host.call('kernel.install', { packages: ['absent'] })).rejects.toThrow('No matching distribution')
  await expect(host.call('kernel.install', { packages: ['--target=/'] })).rejects.toMatchObject({
    code: 'invalid_input',
  })

  const other = await host.openSession({ project: 'another' })
  expect(await other.call('kernel.execute', { code: 'import labhostdemo' })).toMatchObject({ status: 'error' })
})

test('an interrupted build leaves nothing, and two at once make one environment', async () => {
  const [cacheDir, tools] = [tempFolder(), tempFolder()]
  symlinkSync(
    execFileSync(python, ['-c', 'import os, sys; print(os.path.realpath(sys.executable), end="")']),
    join(tools, 'python3'),
  )
  const progress: string[] = []
  const env = { ...(await packageIndex(['ipykernel'])), PATH: tools }
  const request = { cacheDir, packages: ['ipykernel'], env, onProgress: (line) => progress.push(line) }
  const attempts = () =>
    readdirSync(join(cacheDir, 'environments'), { recursive: true }).filter((path) => /^\w+\/env_\w+$/.test(path))

  const interrupt = new AbortController()
  const interrupted = buildEnvironment({ ...request, signal: interrupt.signal })
  await eventually(() => expect(attempts()).toHaveLength(1))
  const [leftover] = attempts()
  interrupt.abort()
  await expect(interrupted).rejects.toThrow()
  expect([attempts(), builtPython(request)]).toEqual([[], undefined])

  // As a build that was killed outright would leave it.
  mkdirSync(join(cacheDir, 'environments', leftover))
  const built = await Promise.all(
    [1, 2].map(() => buildEnvironment({ ...request, signal: new AbortController().signal })),
  )
  expect(built).toEqual([builtPython(request), builtPython(request)])
  expect(attempts()).toHaveLength(1)
  expect(progress.filter((line) => line.includes('is ready'))).toHaveLength(1)
})

test('with no Python and no tool to build one, the error says what to install', async () => {
  const host = await testHost({ cacheDir: tempFolder(), env: { ...unset, PATH: tempFolder() } })
  await expect(host.run('1')).rejects.toThrow('install one of uv, python3, micromamba, conda')
})
