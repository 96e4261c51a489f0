import { once, setMaxListeners } from 'node:events'
import type { Context } from 'hono'
import { type SSEStreamingApi, streamSSE } from 'hono/streaming'
import { defineRoute, HostError, type Route, z } from '#sdk'
import { SessionRequest, SessionSummary } from '#sdk/session'
import type { Engine } from '../../core/engine.ts'
import { overHttp } from './calls.ts'
import { Ok, ok } from './ok.ts'

/** Proxies and HTTP clients give up on a stream that stays silent. */
const keepAliveMs = 15_000

export function sessionRoutes({
  sessions,
  router,
  events,
  stopping,
}: Pick<Engine, 'sessions' | 'router' | 'events' | 'stopping'>): Route[] {
  // Each attached client listens.
  setMaxListeners(Number.POSITIVE_INFINITY, stopping)
  return [
    defineRoute({
      method: 'GET',
      path: '/v1/sessions',
      operationId: 'listSessions',
      summary: 'List sessions, newest first.',
      reply: z.object({ sessions: z.array(SessionSummary) }),
      handle: ({ principal }) => ({ sessions: sessions.catalog.list(principal) }),
    }),
    defineRoute({
      method: 'POST',
      path: '/v1/sessions',
      operationId: 'openSession',
      summary: 'Open a session.',
      body: SessionRequest,
      reply: SessionSummary.omit({ owner: true, created_at: true }),
      handle({ principal, body }) {
        const { owner: _, created_at: __, ...session } = sessions.summary(principal, sessions.open(principal, body).id)
        return session
      },
    }),
    defineRoute({
      method: 'GET',
      path: '/v1/sessions/:id',
      operationId: 'getSession',
      summary: 'Look a session up by id or name.',
      reply: SessionSummary,
      handle: ({ principal, params }) => sessions.summary(principal, params.id),
    }),
    defineRoute({
      method: 'DELETE',
      path: '/v1/sessions/:id',
      operationId: 'deleteSession',
      summary: 'Delete a session.',
      reply: Ok,
      handle: ({ principal, params }) => router.delete(principal, params.id).then(() => ok),
    }),
    defineRoute({
      method: 'GET',
      path: '/v1/sessions/:id/events',
      operationId: 'followEvents',
      summary: 'Follow events. Resume with Last-Event-ID.',
      mediaType: 'text/event-stream',
      handle({ principal, params, http }) {
        const session = sessions.catalog.find(principal, params.id)
        const after = Number(http.req.header('last-event-id') ?? http.req.query('after') ?? 0)
        if (!Number.isSafeInteger(after) || after < 0) {
          throw new HostError('invalid_input', 'Last-Event-ID must be the id of an event that this stream sent.')
        }
        return keptOpen(http, async (stream, gone) => {
          for await (const { id, type, data } of events.follow(session.id, after, [gone, stopping])) {
            if (!http.var.isStillValid()) return
            await stream.writeSSE({ id: String(id), event: type, data: JSON.stringify(data) })
          }
        })
      },
    }),
    defineRoute({
      method: 'POST',
      path: '/v1/sessions/:id/attach',
      operationId: 'attachToSession',
      summary: 'Hold this request open. What is allowed for the session ends when it closes.',
      mediaType: 'text/event-stream',
      async handle({ principal, params, http }) {
        const over = new AbortController()
        await router.attach(principal, params.id, { ...overHttp(principal), left: over.signal }, () => over.abort())
        return keptOpen(http, async (_, gone) => {
          await untilAnyAborts([gone, http.req.raw.signal, stopping, over.signal])
          over.abort()
        })
      },
    }),
  ]
}

/** A stream of server-sent events that lasts until `work` ends. */
function keptOpen(c: Context, work: (stream: SSEStreamingApi, gone: AbortSignal) => Promise<void>): Response {
  return streamSSE(c, async (stream) => {
    const gone = new AbortController()
    stream.onAbort(() => gone.abort())
    await stream.write(': open\n\n')
    // One at a time, so that they cannot pile up behind a reader that has stalled.
    const keepAlive = setTimeout(async () => {
      await stream.write(': alive\n\n')
      keepAlive.refresh()
    }, keepAliveMs)
    await work(stream, gone.signal).finally(() => clearTimeout(keepAlive))
  })
}

/** With strong listeners. Those of `util.aborted` are weak, and a garbage collection can take them. */
async function untilAnyAborts(signals: AbortSignal[]): Promise<void> {
  const over = new AbortController()
  await Promise.race(signals.map((signal) => signal.aborted || once(signal, 'abort', { signal: over.signal })))
  over.abort()
}
