import { homedir } from 'node:os'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { tempFolder, testHost } from '../../test/support/host.ts'
import { parseConfig, resolveSettings } from './settings.ts'

test('a flag beats a variable, which beats the config, whose paths start from its own folder', () => {
  const config = parseConfig({ workspace: 'work' })
  const workspace = (launch: object) =>
    resolveSettings(config, { configFile: '/lab/host.config.ts', env: {}, ...launch }).workspace
  const env = { LABHOST_WORKSPACE: '~/variable' }
  expect(workspace({})).toBe('/lab/work')
  expect(workspace({ env })).toBe(join(homedir(), 'variable'))
  expect(workspace({ env, overrides: { workspace: '/flag' } })).toBe('/flag')
})

test("a plugin or a file of servers in the home folder does not make sessions' workspaces read-only", () => {
  const codeFiles = ['/home/ada/servers.json', '/home/ada/plugin/index.ts']
  const env = { LABHOST_DATA_DIR: '/home/ada/.local/share/labhost' }
  const { codePaths } = resolveSettings(parseConfig({}), { serving: true, codeFiles, env })
  expect(codePaths.filter((path) => path.startsWith('/home/ada'))).toEqual([
    '/home/ada/servers.json',
    '/home/ada/plugin',
  ])
})

test('mounts are read-only unless they say otherwise', () => {
  const [a, b] = [tempFolder(), tempFolder()]
  expect(resolveSettings(parseConfig({}), { env: { LABHOST_MOUNTS: `${a}, ${b}:RW` } }).mounts).toMatchObject([
    { path: a, writable: false },
    { path: b, writable: true },
  ])
})

test.each([
  [{ prot: 1 }, 'Unknown setting "prot". Did you mean "port"?'],
  [{ port: 'eighty' }, 'Bad setting "port"'],
  [{ limits: { callSeconds: -1 } }, '"limits.callSeconds"'],
  [{ options: { kernal: {} } }, 'Did you mean "kernel"?'],
  [{ options: { kernel: { idleSecs: 1 } } }, 'Unknown setting "options.kernel.idleSecs"'],
  [{ env: { LABHOST_SCIENCE_MIRROR: 'nonsense' } }, 'It comes from LABHOST_SCIENCE_MIRROR'],
  [{ env: { LABHOST_SANDBOX: 'maybe' } }, 'auto, required, off'],
  [{ env: { LABHOST_UNATTENDED_APPROVAL: 'yes' } }, 'deny, allow'],
  [{ env: { LABHOST_DURABILITY: 'off' } }, 'normal, full'],
  [{ mounts: ['/no/such/folder'] }, 'Cannot mount /no/such/folder'],
  [{ rules: [{ method: 'kernel.*', decision: 'never' }] }, '"rules[0].decision"'],
  [
    {
      rules: [
        { method: '*', decision: 'ask' },
        { method: 'kernel.exectue', decision: 'deny' },
      ],
    },
    '"rules[1].method"',
  ],
  [{ rules: [{ method: '*', decision: 'allow', tagret: 'x' }] }, '"rules[0].tagret"'],
  [{ egress: { domains: ['not a domain'] } }, '"egress.domains[0]"'],
  [{ team: { users: {} }, sandbox: 'off' }, 'Team mode needs the sandbox'],
])('%j stops the start, naming the setting', async (config, words) => {
  await expect(testHost(config)).rejects.toMatchObject({ name: 'ConfigError', message: expect.stringContaining(words) })
})
