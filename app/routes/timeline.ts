import { defineRoute, type Route, z } from '#sdk'
import type { Events } from '../../core/sessions/events.ts'
import type { Sessions } from '../../core/sessions/sessions.ts'

const whole = z.coerce.number().int().positive()

const Query = z.strictObject({
  before: whole.default(Number.MAX_SAFE_INTEGER).describe('The next_before of the page that came first.'),
  limit: whole.max(2000).default(200),
})

const TimelinePage = z.object({
  events: z
    .array(z.object({ id: z.int(), type: z.string(), data: z.record(z.string(), z.unknown()) }))
    .describe('Newest first, without cell_output.'),
  omitted_calls: z.record(z.string(), z.int()).describe('For each cell, how many of its earlier calls were left out.'),
  next_before: z.int().nullable(),
})
export type TimelinePage = z.output<typeof TimelinePage>

/** A `begin` and an `end` for each of twenty calls. */
const activityPerAction = 40
/** A cell can make a million calls, and the host does nothing else while it reads. */
const maxRead = 10_000
const batchSize = 500

export function timelineRoute(sessions: Sessions, events: Events): Route {
  return defineRoute({
    method: 'GET',
    path: '/v1/sessions/:id/timeline',
    operationId: 'pageTimeline',
    summary: "Page backwards through a session's events, without its cells' outputs.",
    query: Query,
    reply: TimelinePage,
    handle: ({ principal, params, query }) => pageOf(events, sessions.catalog.find(principal, params.id).id, query),
  })
}

function pageOf(events: Events, session: string, { before, limit }: z.output<typeof Query>): TimelinePage {
  const page: TimelinePage = { events: [], omitted_calls: {}, next_before: before }
  const seen = new Map<string, number>()
  for (let read = 0; read < maxRead && page.next_before !== null; read += batchSize) {
    const batch = events.before(session, page.next_before, batchSize, 'cell_output')
    for (const event of batch) {
      if (page.events.length === limit) return page
      page.next_before = event.id
      const action = event.type === 'activity' ? event.data.action_id : undefined
      if (typeof action === 'string') {
        const count = (seen.get(action) ?? 0) + 1
        seen.set(action, count)
        if (count > activityPerAction && action !== event.data.step_id) {
          if (event.data.phase === 'begin') page.omitted_calls[action] = (page.omitted_calls[action] ?? 0) + 1
          continue
        }
      }
      page.events.push(event)
    }
    if (batch.length < batchSize) page.next_before = null
  }
  return page
}
