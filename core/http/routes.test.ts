import { contribute, definePlugin, defineRoute, defineService, type RouteHandler, routes, z } from 'labhost'
import { expect, test } from 'vitest'
import { testHost } from '../../test/support/host.ts'

const counter = defineService<RouteHandler>('notes.counter')
const declared = {
  add: defineRoute({
    method: 'POST',
    path: '/notes/:topic',
    operationId: 'addNote',
    query: z.strictObject({ copies: z.coerce.number().default(1) }),
    body: z.strictObject({ text: z.string() }),
    reply: z.object({ line: z.string() }),
    handle: ({ principal, params, query, body }) => ({
      line: `${principal.kind} ${params.topic} ${body.text.repeat(query.copies)}`,
    }),
  }),
  count: defineRoute({ method: 'GET', path: '/count', handle: counter }),
  relay: defineRoute({ method: 'GET', path: '/relay', isPublic: true, handle: () => fetch('data:text/plain,relayed') }),
}

async function serve(all: object = declared, flag?: string) {
  const notes = definePlugin({
    id: 'notes',
    apiVersion: 1,
    provides: { counter },
    contributes: Object.entries(all).map(([id, value]) => contribute(routes, { id, value, flag })),
    activate() {
      let count = 0
      return { counter: () => ({ count: ++count }) }
    },
  })
  const host = await testHost({ plugins: [notes] })
  const { url, tokens } = await host.listen(0)
  async function send(path: string, body?: string, token = tokens.agent) {
    const headers = { authorization: `Bearer ${token}` }
    const response = await fetch(url + path, { method: body ? 'POST' : 'GET', body, headers })
    return { status: response.status, ...(await response.json()) }
  }
  return { url, send, isActive: () => host.listPlugins().find(({ id }) => id === 'notes').active }
}

test("a plugin's route is guarded, checked and described from its one declaration", async () => {
  const { send } = await serve()
  expect(await send('/notes/a%20b?copies=2', '{"text": "x"}')).toEqual({ status: 200, line: 'agent a b xx' })
  expect(await send('/notes/a?copies=', '{"text": "x"}')).toEqual({ status: 200, line: 'agent a x' })
  expect(await send('/notes/a', '{"text": "x"}', 'wrong')).toMatchObject({ status: 401 })
  expect((await send('/notes/a', '{"txet": "x"}')).error.message).toContain('Unknown argument "txet"')
  expect((await send('/notes/a?copy=2', '{"text": "x"}')).error.message).toContain('Unknown argument "copy"')

  const json = (schema: object) => ({ content: { 'application/json': { schema } } })
  expect((await send('/openapi.json')).paths['/notes/{topic}'].post).toMatchObject({
    operationId: 'addNote',
    parameters: [
      { name: 'topic', in: 'path' },
      { name: 'copies', in: 'query' },
    ],
    requestBody: json({ required: ['text'] }),
    responses: { 200: json({ required: ['line'] }) },
  })
})

test('a route that names a service activates its plugin at the first request', async () => {
  const { send, isActive } = await serve()
  await send('/openapi.json')
  expect(isActive()).toBe(false)
  expect([(await send('/count')).count, (await send('/count')).count, isActive()]).toEqual([1, 2, true])
})

test('a public route needs no token, and may pass on the response of a fetch', async () => {
  expect(await (await fetch(`${(await serve()).url}/relay`)).text()).toBe('relayed')
})

test('a route waits for its flag', async () => {
  expect(await (await serve(declared, 'later')).send('/count')).toMatchObject({ status: 404 })
})

test('a route that is taken, or whose service is missing, stops the start', async () => {
  const route = (path: string, handle) => ({ one: defineRoute({ method: 'GET', path, handle }) })
  await expect(serve(route('/v1/me', counter))).rejects.toThrow('GET /v1/me is declared twice')
  await expect(serve(route('/new', defineService('absent')))).rejects.toThrow('needs the service "absent"')
})
