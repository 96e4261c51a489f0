import { setImmediate } from 'node:timers/promises'
import { defineRoute, HostError, type Route, z } from '#sdk'
import type { Engine } from '../../core/engine.ts'
import { requireOperator } from '../../core/identity/team.ts'
import type { AuditRow } from '../../core/store/audit-log.ts'

const text = z.string().trim().max(500).optional()
const whole = z.coerce.number().int().positive()

const Query = z.strictObject({
  session: text.describe("A session's id."),
  action: text.describe('The id of the cell that made the calls.'),
  method: text.describe('A glob, such as "science.*".'),
  caller: text,
  surface: text,
  except_surface: text.describe('Such as "view", to leave out what operators looked at.'),
  status: z.enum(['ok', 'error', 'started']).optional(),
  error_code: text.describe('Such as "denied".'),
  text: text.describe('Text in the target or the arguments.'),
  since: whole.optional().describe('Epoch milliseconds.'),
  until: whole.optional(),
  before: whole.optional().describe('The next_before of the page that came first.'),
  limit: whole.max(1000).default(100),
})

export interface AuditPage {
  rows: AuditRow[]
  next_before: number | null
}

export function auditRoute({ audit, sessions }: Pick<Engine, 'audit' | 'sessions'>): Route {
  return defineRoute({
    method: 'GET',
    path: '/v1/audit',
    operationId: 'listAudit',
    summary: 'Page through the audit, newest first. It takes an operator token.',
    query: Query,
    reply: z.object({
      rows: z.array(z.looseObject({ id: z.int(), at: z.int(), method: z.string(), status: z.string() })),
      next_before: z.int().nullable(),
    }),
    async handle({ principal, query, http }): Promise<AuditPage> {
      requireOperator(principal, 'read the audit')
      const { limit, before, except_surface: exceptSurface, error_code: errorCode, ...filter } = query
      const within = principal.role === 'administrator' ? undefined : sessions.catalog.everWith('user', principal.user)
      const rows: AuditRow[] = []
      for (const page of audit.pages({
        ...filter,
        within,
        exceptSurface,
        errorCode,
        after: before,
        newestFirst: true,
      })) {
        if (rows.push(...page) > limit) break
        // A filter that few rows match reads the whole audit, and must not hold up the cells.
        await setImmediate()
        if (http.req.raw.signal.aborted) throw new HostError('unavailable', 'The reader has left.')
      }
      const next_before = rows.length > limit ? (rows[limit - 1]?.id ?? null) : null
      return { rows: rows.slice(0, limit), next_before }
    },
  })
}
