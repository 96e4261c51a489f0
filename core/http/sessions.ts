import { aborted } from 'node:util'
import { type Context, Hono } from 'hono'
import { type SSEStreamingApi, streamSSE } from 'hono/streaming'
import { stringifyJson } from '#lib/json'
import type { Notice, Session } from '../../sdk/call.ts'
import { HostError } from '../../sdk/errors.ts'
import { SessionRequest } from '../../sdk/session.ts'
import { parseArguments } from '../dispatch/validate.ts'
import type { Engine } from '../engine.ts'
import type { Authenticated } from './auth.ts'
import { jsonBody, respondWith } from './request.ts'

/** Proxies and HTTP clients give up on a stream that stays silent. */
const keepAliveMs = 15_000

export function sessionRoutes(engine: Engine): Hono<Authenticated> {
  const { sessions, events, settings } = engine
  return new Hono<Authenticated>()
    .get('/', (c) => c.json({ sessions: sessions.list(c.var.principal) }))
    .post('/', async (c) => {
      const request = parseArguments('POST /v1/sessions', SessionRequest, await jsonBody(c), settings.limits.inputDepth)
      return c.json(publicPart(sessions.open(c.var.principal, request)))
    })
    .get('/:id', (c) => c.json(sessions.summary(c.var.principal, c.req.param('id'))))
    .delete('/:id', async (c) => {
      await sessions.delete(c.var.principal, c.req.param('id'))
      return c.json({ ok: true })
    })
    .post('/:id/call/:method', async (c) => {
      const input = await jsonBody(c)
      const session = sessions.claim(c.var.principal, c.req.param('id'))
      const notices: Notice[] = []
      const caller = {
        session,
        frameId: session.id,
        surface: 'http',
        principal: c.var.principal,
        signal: c.req.raw.signal,
        onNotice: (notice: Notice) => notices.push(notice),
      }
      const outcome = await engine.dispatch(caller, c.req.param('method'), input)
      if ('error' in outcome) return respondWith(c, outcome.error)
      const reply = stringifyJson(notices.length > 0 ? { ...outcome, notices } : outcome)
      return c.body(reply, 200, { 'Content-Type': 'application/json' })
    })
    .get('/:id/events', (c) => {
      const session = sessions.find(c.var.principal, c.req.param('id'))
      const after = Number(c.req.header('last-event-id') ?? c.req.query('after') ?? 0)
      if (!Number.isSafeInteger(after) || after < 0) {
        throw new HostError('invalid_input', 'Last-Event-ID must be the id of an event that this stream sent.')
      }
      return keptOpen(c, async (stream, gone) => {
        for await (const { id, type, data } of events.follow(session.id, after, [gone, engine.stopping])) {
          if (!c.var.isStillValid()) return
          await stream.writeSSE({ id: String(id), event: type, data: JSON.stringify(data) })
        }
      })
    })
    .post('/:id/attach', (c) => {
      const detach = sessions.attach(c.var.principal, c.req.param('id'))
      return keptOpen(c, async (_, gone) => {
        const endings = [gone, c.req.raw.signal, engine.stopping]
        await Promise.race(endings.map((signal) => aborted(signal, gone)))
        detach()
      })
    })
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

function publicPart({ storageDir: _, ...session }: Session): Omit<Session, 'storageDir'> {
  return session
}
