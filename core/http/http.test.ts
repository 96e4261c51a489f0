import { statSync } from 'node:fs'
import { Session as Inspector } from 'node:inspector/promises'
import { join } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { createClient } from 'labhost/client'
import { request } from 'undici'
import { describe, expect, test } from 'vitest'
import { eventually, nextApproval, tempFolder, testHost } from '../../test/support/host.ts'
import { probePlugin } from '../../test/support/probe-plugin.ts'

async function serve(options: object = {}) {
  const { plugin, calls } = probePlugin()
  const host = await testHost({ plugins: [plugin], attended: true, limits: { requestBytes: 10_000 }, ...options })
  const { url, tokens } = await host.listen(0)
  async function send(method: string, path: string, body?: unknown, headers: object = {}) {
    const response = await request(url + path, {
      method,
      body,
      headers: { authorization: `Bearer ${tokens.agent}`, ...headers },
    })
    return { status: response.statusCode, ...(await response.body.json()) }
  }
  return { host, calls, url, tokens, send, client: createClient({ url, token: tokens.agent }) }
}

async function firstEvents(session, count: number, after?: number) {
  const events = []
  for await (const event of session.events({ after })) if (events.push(event) === count) break
  return events
}

test('a session is opened, called, resumed by name and deleted', async () => {
  const { send } = await serve()
  const { id } = await send('POST', '/v1/sessions', '{"name": "mine", "project": "p"}')
  expect(await send('POST', `/v1/sessions/${id}/call/probe.echo`, '{"value": 1}')).toEqual({
    status: 200,
    result: { value: 1 },
  })
  expect(await send('POST', '/v1/sessions', '{"name": "mine", "project": "p"}')).toMatchObject({ id })
  expect((await send('GET', '/v1/sessions')).sessions[0]).toMatchObject({
    id,
    name: 'mine',
    project: 'p',
    mode: 'analysis_run',
  })
  expect(await send('DELETE', `/v1/sessions/${id}`)).toMatchObject({ status: 200 })
  expect(await send('POST', `/v1/sessions/${id}/call/probe.echo`)).toMatchObject({
    status: 404,
    error: { code: 'not_found' },
  })
})

test('bad requests each get a code and a message', async () => {
  const { host, send, calls } = await serve()
  const echo = `/v1/sessions/${host.session.id}/call/probe.echo`
  const big = JSON.stringify({ value: 'x'.repeat(20_000) })
  const cases = [
    [['POST', echo, '{"value":'], 400, 'invalid_input'],
    [['POST', echo, 'null'], 400, 'invalid_input'],
    [['POST', echo, big], 413, 'too_large'],
    [['POST', echo, [Buffer.from(big)][Symbol.iterator]()], 413, 'too_large'],
    [['POST', `${echo}o`], 404, 'unknown_method'],
    [['POST', '/v1/sessions', '{"mode": "other"}'], 400, 'invalid_input'],
    [['GET', '/nowhere'], 404, 'not_found'],
    [['GET', `/v1/sessions/${host.session.id}/events`, undefined, { 'last-event-id': 'x' }], 400, 'invalid_input'],
    [['POST', echo, '{}', { authorization: 'Bearer wrong' }], 401, 'unauthorized'],
    [['GET', '/openapi.json', undefined, { authorization: '' }], 401, 'unauthorized'],
    [['POST', echo, '{}', { host: 'rebound.test' }], 403, 'denied'],
    [['POST', echo, '{}', { origin: 'http://localhost:1' }], 403, 'denied'],
    [['POST', echo, '{}', { origin: 'null' }], 403, 'denied'],
  ]
  for (const [sending, status, code] of cases) {
    expect(await send(...sending), JSON.stringify(sending).slice(0, 200)).toEqual({
      status,
      error: { code, message: expect.any(String) },
    })
  }
  expect(calls).toEqual([])
  expect(await send('GET', '/healthz', undefined, { authorization: '' })).toEqual({ status: 200, ok: true })
})

test('its own pages and those of a configured proxy are let in', async () => {
  const { send, url } = await serve({ publicOrigins: ['https://lab.test'] })
  expect(await send('GET', '/v1/rules', undefined, { origin: url })).toMatchObject({ status: 200 })
  expect(await send('GET', '/v1/rules', undefined, { host: 'lab.test', origin: 'https://lab.test' })).toMatchObject({
    status: 200,
  })
})

test('generated tokens are private, and last', async () => {
  const dataDir = tempFolder()
  const { tokens } = await serve({ dataDir })
  expect(statSync(join(dataDir, 'operator.token')).mode & 0o777).toBe(0o600)
  expect((await serve({ dataDir })).tokens).toEqual(tokens)
  await expect(serve({ env: { LABHOST_AGENT_TOKEN: 'same', LABHOST_OPERATOR_TOKEN: 'same' } })).rejects.toThrow(
    'must differ',
  )
})

test('events arrive live, and resume after the last one seen', async () => {
  const session = await (await serve()).client.openSession()
  const live = firstEvents(session, 4)
  for (const value of ['one', 'two']) await session.call('probe.echo', { value })
  const events = await live
  expect(events.map(({ data }) => data.phase)).toEqual(['begin', 'end', 'begin', 'end'])
  expect(await firstEvents(session, 2, events[1].id)).toEqual(events.slice(2))
})

test('a client that leaves cancels its call', async () => {
  const { client, calls } = await serve()
  const leaving = new AbortController()
  const call = (await client.openSession()).call('probe.hang', {}, { signal: leaving.signal })
  await eventually(() => expect(calls).toEqual(['hang']))
  leaving.abort()
  await expect(call).rejects.toThrow()
  await eventually(() => expect(calls).toEqual(['hang', 'aborted']))
})

test('the OpenAPI document has every method, and no reference that leads nowhere', async () => {
  const { send, client } = await serve({ plugins: undefined })
  const document = await send('GET', '/openapi.json')
  for (const { name } of await client.listMethods())
    expect(document.paths).toHaveProperty([`/v1/sessions/{id}/call/${name}`, 'post'])
  for (const [, path] of JSON.stringify(document).matchAll(/"\$ref":"#\/([^"]*)"/g))
    expect(document).toHaveProperty(path.split('/'))
})

test('only an operator token answers approvals and changes rules', async () => {
  const { client, url, tokens } = await serve()
  const operator = createClient({ url, token: tokens.operator })
  const call = (await client.openSession()).call('probe.launch')
  const { id } = await nextApproval(client)
  await expect(client.answerApproval(id, { decision: 'allow' })).rejects.toMatchObject({ code: 'denied' })
  await operator.answerApproval(id, { decision: 'allow', scope: 'global' })
  expect(await call).toEqual({})
  const [rule] = await client.listRules()
  await expect(client.removeRule(rule.id)).rejects.toMatchObject({ code: 'denied' })
  await operator.removeRule(rule.id)
  expect(await client.listRules()).toEqual([])
})

test('what was allowed for a session ends when its client leaves, even after a garbage collection', async () => {
  const { host, client } = await serve()
  const session = await client.openSession()
  const leaving = new AbortController()
  await client.attach(session.id, { signal: leaving.signal })
  const call = session.call('probe.launch')
  await host.answerApproval((await nextApproval(client)).id, { decision: 'allow', scope: 'session' })
  await call
  expect(await client.listRules()).toHaveLength(1)

  const inspector = new Inspector()
  inspector.connect()
  await inspector.post('HeapProfiler.collectGarbage')
  inspector.disconnect()
  await setImmediate()
  leaving.abort()
  await eventually(async () => expect(await host.listRules()).toEqual([]))
})

describe('the client', () => {
  test('says so when the URL is not a host', async () => {
    const { url, host } = await serve()
    await host.close()
    await expect(createClient({ url, token: 't' }).listSessions()).rejects.toMatchObject({
      code: 'unavailable',
      message: expect.stringContaining(url),
    })
  })
})
