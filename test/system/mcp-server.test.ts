import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { createClient } from 'labhost/client'
import { describe, expect, test, vi } from 'vitest'
import { checkout, testUser, tokens } from '../support/cli.ts'
import { eventually, python, sharedHost } from '../support/host.ts'
import { mcpOverHttp, mcpOverStdio, revisions } from '../support/mcp.ts'

const rules = [{ method: 'kernel.status', decision: 'ask' as const }]
const asking = { 'ask.config.ts': `export default ${JSON.stringify({ rules })}` }
const withAsking = ['--config', 'ask.config.ts']

const cells = [
  'runs = 0',
  'import matplotlib.pyplot as plt; plt.plot([1, 2, runs]); plt.show()',
  'runs += 1; print(host.kernel.status()["state"], runs)',
]
const pngSignature = /^iVBORw0KGgo/
const resumedOnce = /^status: ok.*\nbusy 1\n$/s
const accept = () => vi.fn(() => ({ action: 'accept' as const, content: {} }))

const host = sharedHost({
  rules,
  attended: true,
  env: { LABHOST_AGENT_TOKEN: tokens.agent, LABHOST_OPERATOR_TOKEN: tokens.operator },
})
let listening: ReturnType<typeof host.listen>
const sharedUrl = async () => {
  listening ??= host.listen(0)
  return (await listening).url
}

describe.each(revisions)('the TypeScript client of revision %s', (revision) => {
  async function runAll({ run }: Awaited<ReturnType<typeof mcpOverStdio>>) {
    await run(cells[0])
    expect((await run(cells[1])).images).toMatchObject([
      { mimeType: 'image/png', data: expect.stringMatching(pngSignature) },
    ])
    return run(cells[2])
  }

  test('keeps variables, gets a plot and approves by elicitation, on stdio', async () => {
    const user = testUser(asking)
    const elicit = accept()
    expect((await runAll(await mcpOverStdio(user, withAsking, { revision, elicit }))).text).toMatch(resumedOnce)
    expect(elicit).toHaveBeenCalledOnce()
    const { stdout } = await user.labhost(['audit', '--method', 'kernel.execute'])
    expect(stdout.match(/\bmcp\b/g)).toHaveLength(3)
  })

  test('does the same through "labhost serve", where an operator approves', async () => {
    const { url } = await testUser(asking).serve(withAsking)
    const client = await mcpOverHttp(url, tokens.agent, { revision, elicit: accept() })
    const { data } = await runAll(client)
    expect(data.status).toBe('awaiting_approval')
    await createClient({ url, token: tokens.operator }).answerApproval(data.approvals[0].id, { decision: 'allow' })
    expect((await client.tool('get_cell', { cell_id: data.cell_id })).text).toMatch(resumedOnce)
  })
})

describe.each([
  ['legacy', /^2025/],
  ['auto', /^2026-07-28/],
])('the Python client in %s mode', (mode, version) => {
  test.each(['stdio', 'HTTP'])('keeps variables, gets a plot and passes an approval, over %s', async (transport) => {
    const { cwd, env } = testUser(asking, {
      LABHOST_AGENT_TOKEN: tokens.agent,
      LABHOST_OPERATOR_TOKEN: tokens.operator,
    })
    const target =
      transport === 'HTTP'
        ? [await sharedUrl()]
        : [process.execPath, join(checkout, 'dist/cli/main.js'), 'mcp', ...withAsking]
    const running = promisify(execFile)(python, [join(checkout, 'test/support/mcp_client.py'), mode, ...target], {
      cwd,
      env,
    })
    running.child.stdin?.end(JSON.stringify(cells))
    const seen = JSON.parse((await running).stdout)
    expect(seen.version).toMatch(version)
    expect(seen.replies[1][1]).toMatchObject({ type: 'image', data: expect.stringMatching(pngSignature) })
    expect(seen.questions).toHaveLength(transport === 'stdio' ? 1 : 0)
    expect(seen.replies.at(-1)[0].text).toMatch(resumedOnce)
  })
})

describe('labhost mcp', () => {
  test('teaches its API in under 2,000 tokens, before it has started anything', async () => {
    const user = testUser()
    const { client, tool } = await mcpOverStdio(user)
    const { tools } = await client.listTools()
    expect(tools.map(({ name }) => name)).toEqual([
      'run_cell',
      'get_cell',
      'interrupt',
      'open_session',
      'search_capabilities',
      'call',
    ])
    expect(existsSync(user.dataDir)).toBe(false)
    const instructions = client.getInstructions() ?? ''
    const searches = [
      await tool('search_capabilities'),
      await tool('search_capabilities', { query: 'search a database' }),
    ]
    expect(searches[1].text).toContain('host.science.search(database: str, query: str')
    expect(instructions.length).toBeLessThan(2000)
    // At three and a half characters to a token.
    expect(instructions.length + searches[0].text.length + searches[1].text.length).toBeLessThan(7000)
  })

  test('tells a client with no forms a command that answers the approval', async () => {
    const user = testUser(asking)
    const { run, tool } = await mcpOverStdio(user, withAsking)
    const { text } = await run(`runs = 0; ${cells[2]}`)
    const command = /labhost (approvals allow .*)/.exec(text)?.[1].split(' ') ?? []
    expect((await user.labhost(command, { LABHOST_DATA_DIR: undefined })).status).toBe(0)
    expect((await tool('get_cell')).text).toMatch(resumedOnce)
  })

  test("resumes its project's latest default session, unless that is in use", async () => {
    const user = testUser()
    const [first, second] = [await mcpOverStdio(user), await mcpOverStdio(user)]
    const inUse = (await first.run('x = 1')).data.session
    const latest = (await second.run('x = 2')).data.session
    expect(latest).not.toBe(inUse)
    await Promise.all([first.client.close(), second.client.close()])
    const { data, text } = await (await mcpOverStdio(user)).run('x')
    expect(data.session).toBe(latest)
    expect(text).toMatch(/notice: .*variable.*NameError/is)
  })

  test('keeps stdout for the protocol, whatever a plugin writes, and ends at EOF', async () => {
    const config = `import { defineMethod, definePlugin, z } from 'labhost'
      console.log('loading')
      const shout = defineMethod({ name: 'shout', summary: 'Shouts.', input: z.object({}), output: z.number(), policy: { effect: 'read', default: 'allow' } })
      const activate = () => ({ shout: () => { console.log('logged'); process.stdout.write('written\\n'); return 7 } })
      export default { plugins: [definePlugin({ id: 'noisy', apiVersion: 1, methods: { shout }, activate })] }`
    const { child, output, ended } = testUser({ 'noisy.config.ts': config }).start([
      'mcp',
      '--config',
      'noisy.config.ts',
    ])
    const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
    send({
      id: 1,
      method: 'initialize',
      params: { protocolVersion: '2025-03-26', capabilities: {}, clientInfo: { name: 'raw', version: '1' } },
    })
    child.stdin.write('not JSON\n')
    send({ id: 2, method: 'tools/call', params: { name: 'call', arguments: { method: 'shout' } } })
    await eventually(() => expect(output.stdout).toContain('"id":2'))
    child.stdin.end()
    const { stdout, stderr, status } = await ended
    const replies = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).result)
    expect(replies).toMatchObject([{ protocolVersion: '2025-03-26' }, { structuredContent: { result: 7 } }])
    expect(stderr).toMatch(/loading.*logged\nwritten/s)
    expect(status).toBe(0)
  })

  test('reports a broken config in the reply to each tool', async () => {
    const { run } = await mcpOverStdio(testUser({ 'bad.config.ts': 'export default { sandbx: "off" }' }), [
      '--config',
      'bad.config.ts',
    ])
    for (const reply of [await run('1'), await run('2')]) {
      expect(reply).toMatchObject({
        isError: true,
        data: { error: { message: expect.stringMatching(/could not start.*"sandbx"/) } },
      })
    }
  })

  test("with --url works on that host, and asks its user only if given the operator's token", async () => {
    const connect = async (env: object, elicit = accept()) =>
      mcpOverStdio(testUser({}, { LABHOST_AGENT_TOKEN: tokens.agent, ...env }), ['--url', await sharedUrl()], {
        elicit,
      })
    const agent = await connect({})
    const { data } = await agent.run(`runs = 0; ${cells[2]}`)
    expect(data.status).toBe('awaiting_approval')
    const operator = await connect({ LABHOST_OPERATOR_TOKEN: tokens.operator })
    expect((await operator.tool('get_cell', { cell_id: data.cell_id, session: data.session })).text).toMatch(
      resumedOnce,
    )
  })
})
