import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { testUser, tokens } from '../support/cli.ts'
import { describeMethods } from '../support/declarations.ts'
import { printed } from '../support/host.ts'
import { mcpOverHttp, mcpOverStdio } from '../support/mcp.ts'
import { runTask, scriptedModel } from '../support/model.ts'

const config = `export default { rules: [{ method: 'write_file', target: 'raw/*', decision: 'deny' }] }`

const inCell = (input: object) => `try: host.write_file(**${JSON.stringify(input)}); outcome = "ok"
except HostError as error: outcome = error.code`

const outcomeOf = (call: Promise<unknown>) =>
  call.then(
    () => 'ok',
    ({ code }) => code,
  )

/** Each way into the host makes the same call, and gives `ok` or the error's code. */
const ways = {
  'a cell': {
    surface: 'cell',
    call: async ({ session }, input) =>
      printed(await session.call('kernel.execute', { code: `${inCell(input)}\nprint(outcome)` })).trim(),
  },
  HTTP: { surface: 'http', call: ({ session }, input) => outcomeOf(session.call('write_file', input)) },
  'MCP on stdio': {
    surface: 'mcp',
    call: async ({ user }, input) => outcomeOf((await mcpOverStdio(user)).call('write_file', input)),
  },
  'MCP over HTTP': {
    surface: 'mcp',
    call: async ({ url }, input) => outcomeOf((await mcpOverHttp(url, tokens.agent)).call('write_file', input)),
  },
  'a child agent': {
    surface: 'cell',
    async call({ session }, input) {
      const request = `RUN:\n${inCell(input)}\nhost.submit_output(outcome, ["Tried it"])`
      return (await session.call('delegate', { request, permissions: { write_file: 'allow' } })).output
    },
  },
  'the command line': {
    surface: 'cli',
    call: async ({ user }, input) =>
      (await user.labhost(['call', 'write_file', JSON.stringify(input)])).json().error?.code ?? 'ok',
  },
}

test.each(Object.keys(ways))('a deny rule stops a call from %s, and the audit says so', async (name) => {
  const user = testUser({ 'policy.ts': config }, { LABHOST_CONFIG: 'policy.ts', LABHOST_WORKSPACE: '.' })
  const { client, url } = await user.serve([], (await scriptedModel(runTask)).env)
  const context = { user, url, session: await client.openSession() }
  const { surface, call } = ways[name]

  expect(await call(context, { path: 'notes/a.txt', content: 'x' })).toBe('ok')
  expect(await call(context, { path: 'notes/../raw/a.txt', content: 'x' })).toBe('denied')
  expect(['notes/a.txt', 'raw/a.txt'].map((path) => existsSync(join(user.cwd, path)))).toEqual([true, false])
  const { stdout } = await user.labhost(['audit', '--json', '--method', 'write_file'])
  expect(stdout.trimEnd().split('\n').map(JSON.parse)).toMatchObject([
    { surface, status: 'ok' },
    { surface, status: 'error', error_code: 'denied', decision_id: 'config_1', resources: ['raw/a.txt'] },
  ])
})

test('these methods ask by default, and every other is allowed', async () => {
  const asking = `bash credentials.set endpoints.approve envs.create envs.delete fold jobs.submit kernel.allocate kernel.choose kernel.install materialise_artifact
    mcp.call mcp.get_prompt mcp.read_resource register_remote_capability request_mount request_network_access
    restore_artifact_version score_mutations session_revert skills.delete skills.publish skills.rollback`
  const others = (await describeMethods()).filter((method) => method.default !== 'allow')
  expect(Object.fromEntries(others.map((method) => [method.name, method.default]))).toEqual(
    Object.fromEntries(asking.split(/\s+/).map((name) => [name, 'ask'])),
  )
})
