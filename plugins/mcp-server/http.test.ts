import { defineMethod, definePlugin, z } from 'labhost'
import { beforeAll, describe, expect, test, vi } from 'vitest'
import { eventually, sharedHost, testHost } from '../../test/support/host.ts'
import { type ClientOptions, mcpOverHttp, revisions } from '../../test/support/mcp.ts'

const method = (name: string, decision: 'allow' | 'ask') =>
  defineMethod({
    name,
    summary: 'Repeat some text.',
    input: z.strictObject({ text: z.string().describe('What to say.'), times: z.int().default(1) }),
    output: z.string(),
    policy: { effect: 'read', default: decision, target: ({ text }) => text },
  })
const repeat = ({ text, times }: { text: string; times: number }) => text.repeat(times)
const probe = definePlugin({
  id: 'probe',
  apiVersion: 1,
  methods: { say: method('probe.say', 'allow'), ask: method('probe.ask', 'ask'), who: method('probe.who', 'allow') },
  activate: () => ({ say: repeat, ask: repeat, who: (_, { principal }) => principal.kind }),
})

const png = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
const accept = (scope?: string) => () => ({ action: 'accept' as const, content: scope ? { scope } : {} })

const host = sharedHost({ plugins: [probe], options: { mcp: { elicitOverHttp: true } }, attended: true })
let server: Awaited<ReturnType<typeof host.listen>>
beforeAll(async () => {
  server = await host.listen(0)
})
const connect = (options?: ClientOptions) => mcpOverHttp(server.url, server.tokens.agent as string, options)
const pendingApproval = () =>
  eventually(async () => (await host.listApprovals())[0] ?? Promise.reject(new Error('Nothing is pending.')))

describe.each(revisions)('a client of revision %s', (revision) => {
  test('runs cells that share variables, audited as MCP', async () => {
    const { run, client } = await connect({ revision })
    expect(client.getProtocolEra()).toBe(revision === '2026' ? 'modern' : 'legacy')
    await run(`kept = ${revision}`)
    const { text, data } = await run('kept + 1')
    expect(text).toMatch(new RegExp(`^status: ok .*\\n\\n${Number(revision) + 1}\\n$`))
    expect(data.outputs[0].data).toEqual({ 'text/plain': String(Number(revision) + 1) })
    const surfaces = [...host.audit({ method: 'kernel.execute' })].map(({ surface }) => surface)
    expect(new Set(surfaces)).toEqual(new Set(['mcp']))
  })

  test('hears progress, and its cancellation interrupts the cell', async () => {
    const { tool } = await connect({ revision })
    const cancel = new AbortController()
    const code = 'import time; print("step 1", flush=True); time.sleep(50)'
    const onprogress = ({ message }: { message?: string }) => message === 'running: step 1' && cancel.abort()
    await expect(tool('run_cell', { code }, { signal: cancel.signal, onprogress })).rejects.toThrow()
    expect((await tool('get_cell')).data.status).toBe('interrupted')
  })

  test('asks its user, and the cell resumes without running again', async () => {
    const elicit = vi.fn(accept())
    const { run } = await connect({ revision, elicit })
    await run('runs = 0')
    const { text } = await run('runs += 1; print(host.probe.ask("a"), host.probe.ask("a"), runs)')
    expect(text).toContain('\na a 1\n')
    expect(elicit).toHaveBeenCalledTimes(2)
    expect(elicit.mock.calls[0]).toMatchObject([
      {
        message: expect.stringContaining('probe.ask (a)'),
        requestedSchema: { properties: { scope: { enum: ['once', 'session'] } } },
      },
      expect.anything(),
    ])
  })

  test('can allow for the session, or deny', async () => {
    const elicit = vi
      .fn()
      .mockImplementationOnce(accept('session'))
      .mockReturnValue({ action: 'accept', content: { deny: true } })
    const { call } = await connect({ revision, elicit })
    const twice = [await call('probe.ask', { text: revision }), await call('probe.ask', { text: revision })]
    expect(twice).toEqual([revision, revision])
    await expect(call('probe.ask', { text: 'other' })).rejects.toMatchObject({ code: 'denied' })
    expect(elicit).toHaveBeenCalledTimes(2)
  })

  test.each([
    ['dismisses the form', () => ({ action: 'cancel' as const })],
    ['declines, which Codex does with nobody asked', () => ({ action: 'decline' as const })],
    ['claims a wider scope', accept('global')],
  ])('leaves the approval to an operator if it %s', async (_, elicit) => {
    const { run, tool } = await connect({ revision, elicit })
    const { data } = await run('print(host.probe.ask("later"))')
    expect(data.status).toBe('awaiting_approval')
    await host.answerApproval(data.approvals[0].id, { decision: 'allow' })
    expect((await tool('get_cell', { cell_id: data.cell_id })).text).toContain('\nlater\n')
  })
})

describe('approvals', () => {
  test('a client with no forms is told at once how a person answers', async () => {
    const { run, tool } = await connect()
    const { text, data } = await run('print("before"); print(host.probe.ask("x"))')
    expect(text).toMatch(/^status: awaiting_approval/)
    expect(text).toContain(`labhost approvals allow ${data.approvals[0].id} --data-dir ${host.settings.dataDir}`)
    const later = tool('get_cell', { cell_id: data.cell_id })
    await host.answerApproval(data.approvals[0].id, { decision: 'deny' })
    expect((await later).text).toMatch(/^status: error.*before.*denied by the operator/s)
  })

  test('a paused call is picked up, or interrupted', async () => {
    const { tool } = await connect()
    const pause = async (text: string) => (await tool('call', { method: 'probe.ask', input: { text } })).data
    const [first, second] = [await pause('first'), await pause('second')]
    expect(second).toMatchObject({ status: 'awaiting_approval', approvals: [{ target: 'second' }] })
    await host.answerApproval(first.approvals[0].id, { decision: 'allow' })
    expect((await tool('get_cell', { cell_id: first.cell_id })).data).toEqual({ result: 'first' })
    expect((await tool('interrupt', { cell_id: second.cell_id })).data).toEqual({ interrupted: second.cell_id })
    expect(await host.listApprovals()).toEqual([])
  })

  test('a form outlasts its request, and is withdrawn when an operator answers first', async () => {
    let withdrawn: AbortSignal | undefined
    const elicit: ClientOptions['elicit'] = (_, signal) => new Promise(() => (withdrawn = signal))
    const { run } = await connect({ elicit })
    const running = run('print(host.probe.ask("slow"))')
    await eventually(() => expect(withdrawn).toBeDefined())
    await host.answerApproval((await pendingApproval()).id, { decision: 'allow' })
    expect((await running).data.status).toBe('ok')
    await eventually(() => expect(withdrawn?.aborted).toBe(true))
  })

  test('more questions than a client retries for are asked by the next request', async () => {
    const { run, tool } = await connect({ revision: '2026', elicit: accept() })
    expect((await run('print(len([host.probe.ask("n") for _ in range(10)]))')).data.status).toBe('awaiting_approval')
    expect((await tool('get_cell')).text).toMatch(/^status: ok.*\n10\n$/s)
  })

  test('a retry with a state that was never issued runs nothing', async () => {
    const { client, run } = await connect({ revision: '2026', elicit: accept() })
    const params = { name: 'run_cell', arguments: { code: 'forged = 1' }, requestState: 'made up' }
    expect(await client.request({ method: 'tools/call', params })).toMatchObject({ isError: true })
    expect((await run('forged')).text).toContain('NameError')
  })

  test.each(revisions)('without the opt-in, even an operator token of revision %s is not asked', async (revision) => {
    const strict = await testHost({ plugins: [probe], attended: true })
    const { url, tokens } = await strict.listen(0)
    const elicit = vi.fn(accept())
    const { tool, call } = await mcpOverHttp(url, tokens.operator as string, { revision, elicit })
    expect((await tool('call', { method: 'probe.ask', input: { text: 'x' } })).data.status).toBe('awaiting_approval')
    expect(elicit).not.toHaveBeenCalled()
    expect(await call('probe.who', { text: '' })).toBe('agent')
  })
})

describe('replies', () => {
  test('a cell that outlasts the wait is picked up, and can be interrupted', async () => {
    const { run, tool } = await connect()
    await run('import time')
    const { data, text } = await run('time.sleep(50)', { wait: 0.2 })
    expect(data.status).toBe('running')
    expect(text).toContain(`get_cell {"cell_id":"${data.cell_id}","session":"${data.session}"}`)
    expect((await run('1', { wait: 0 })).text).toMatch(/^status: queued.*an earlier cell/s)
    expect((await tool('interrupt')).data).toEqual({ interrupted: data.cell_id })
    expect((await tool('get_cell', { cell_id: data.cell_id })).data.status).toBe('interrupted')
  })

  test('long output keeps its start and its error, and pages give the rest', async () => {
    const { run, tool } = await connect()
    const { text, data } = await run('for n in range(9000): print(n, "🧬")\n1 / 0')
    expect(text.length).toBeLessThan(21_000)
    expect(text).toMatch(/^status: error.*\n0 🧬\n.*left out here.*ZeroDivisionError/s)
    expect(text).not.toContain('\u001b')
    expect(data).toMatchObject({ truncated: true, outputs: [{}, { ename: 'ZeroDivisionError' }] })
    expect((await tool('get_cell', { offset: 40_000 })).text).toContain('\n6000 🧬\n')
  })

  test('images come as images, eight at a time, and a broken one spoils nothing', async () => {
    const { run, tool } = await connect()
    const show = (data: string) => `display({"image/png": "${data}"}, raw=True)`
    const { images, text } = await run(`${show('not base64!')}\nfor _ in range(10): ${show(png)}`)
    expect(images).toEqual(Array(7).fill({ type: 'image', mimeType: 'image/png', data: png }))
    expect(text).toMatch(/Image 1 of 11 is not shown.*3 more images.*"first_image":8/s)
    expect((await tool('get_cell', { first_image: 8 })).images).toHaveLength(3)
  })

  test('a long result of a call is paged, and a failed call is an error', async () => {
    const { tool } = await connect()
    const { data } = await tool('call', { method: 'host.probe.say', input: { text: 'ab', times: 15_000 } })
    const rest = await tool('get_cell', { cell_id: data.cell_id, offset: data.next_offset })
    expect(JSON.parse(data.text.slice(0, data.next_offset) + rest.text)).toEqual({ result: 'ab'.repeat(15_000) })
    const failed = await tool('call', { method: 'probe.sya' })
    expect(failed).toMatchObject({ isError: true, data: { error: { code: 'unknown_method' } } })
    expect(await tool('run_cell', { code: '1', timout: 5 })).toMatchObject({
      isError: true,
      text: expect.stringContaining('timout'),
    })
  })

  test('search_capabilities gives signatures, or else every name', async () => {
    const { tool } = await connect()
    expect((await tool('search_capabilities', { query: 'probe say', limit: 1 })).text).toBe(
      'host.probe.say(text: str, times: int = 1)\n  Repeat some text.\n  text: What to say.\n  Example: host.probe.say(text)',
    )
    expect((await tool('search_capabilities', { query: 'zzzzzz' })).text).toMatch(
      /^No method or database matches.*probe\.ask/s,
    )
  })
})

describe('sessions', () => {
  test('each token has a default of its own, and others are opened by name', async () => {
    const mine = await connect()
    const theirs = await mcpOverHttp(server.url, host.createToken({ kind: 'agent' }).token)
    const cellsIn = async (client: typeof mine, session?: string) =>
      (await client.call('kernel.cells', {}, session)).cells
    await mine.run('1')
    expect(await cellsIn(theirs)).toEqual([])
    const { id } = (await mine.tool('open_session', { name: 'second' })).data
    expect([await cellsIn(mine, id), await cellsIn(mine, 'second')]).toEqual([[], []])
    await expect(cellsIn(mine, 'third')).rejects.toMatchObject({
      code: 'not_found',
      message: expect.stringContaining('open_session'),
    })
    expect(await cellsIn(mine, 'default')).toHaveLength(1)
  })

  test("a request needs a token, valid JSON, and a transport session that is its token's", async () => {
    const { client } = await connect()
    const post = (token: string, body: string) =>
      fetch(`${server.url}/mcp`, {
        method: 'POST',
        body,
        headers: {
          authorization: `Bearer ${token}`,
          accept: 'application/json, text/event-stream',
          'content-type': 'application/json',
          'mcp-session-id': client.transport?.sessionId as string,
        },
      }).then(({ status }) => status)
    const ping = JSON.stringify({ jsonrpc: '2.0', id: 'ping', method: 'ping' })
    const { agent, operator } = server.tokens as Record<string, string>
    const statuses = [post(agent, ping), post('wrong', ping), post(agent, '{'), post(operator, ping)]
    expect(await Promise.all(statuses)).toEqual([200, 401, 400, 404])
  })
})
