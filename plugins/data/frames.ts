import type Sqlite from 'better-sqlite3'
import { type Cell, cellsInStore, unfinishedStatuses } from 'labhost/plugins/kernel/contract'
import { clip } from '#lib/wording'
import { type Call, type Database, type FrameRecord, type Handler, HostError } from '#sdk'
import type { Context } from './context.ts'
import type { FrameSummary } from './methods/history.ts'
import type { methods } from './methods/index.ts'
import type { Source } from './sql/protocol.ts'
import type { Queries } from './sql/queries.ts'

const stdoutShown = 10_000

/** The frames of the caller's project that are its own user's. */
export function visibleFrames({ host }: Context, { session }: Call): FrameRecord[] {
  return host.frames(session.project).filter(({ user }) => user === session.user)
}

export function sessionIdsOf(frames: FrameRecord[]): string {
  return JSON.stringify([...new Set(frames.map(({ session_id }) => session_id))])
}

/** A `FrameSummary` for each, at its place in the list. Beside `max`, a bare column is that of the last cell. */
export function summariesOf(frames: FrameRecord[]): Source {
  return {
    sql: `
      SELECT key AS position, value ->> 'id' AS frame_id, value ->> 'session_id' AS session_id,
        value ->> 'parent_id' AS parent_id, value ->> 'name' AS name, value ->> 'depth' AS depth,
        value ->> 'created_at' AS created_at, coalesce(cells, 0) AS cell_count,
        CASE WHEN cells IS NULL THEN 'new' WHEN unfinished THEN 'running'
          WHEN last_status = 'ok' THEN 'completed' ELSE 'failed' END AS status
      FROM json_each(:frames) LEFT JOIN (
        SELECT frame_id AS tallied, count(*) AS cells, max(position), status AS last_status,
          sum(status IN (${unfinishedStatuses.map((status) => `'${status}'`)})) AS unfinished
        FROM ${cellsInStore} WHERE session_id IN (SELECT value FROM json_each(:sessions)) GROUP BY frame_id
      ) ON tallied = value ->> 'id'`,
    params: { frames: JSON.stringify(frames), sessions: sessionIdsOf(frames) },
  }
}

function summarise({ db }: Context, frames: FrameRecord[]): FrameSummary[] {
  const { sql, params } = summariesOf(frames)
  const { $client } = db as Database & { $client: Sqlite.Database }
  return $client.prepare(`${sql} ORDER BY position`).all(params) as FrameSummary[]
}

function stdoutOf({ outputs }: Cell): string {
  return outputs
    .map((output) => (output.output_type === 'stream' && output.name === 'stdout' ? output.text : ''))
    .join('')
}

export function browseFrames(context: Context, queries: Queries): Handler<typeof methods.frames> {
  /** A pattern can take for ever, so it runs where a query does, and can be stopped. */
  async function matching(call: Call, pattern: string, column: 'session_id' | 'frame_id'): Promise<Set<unknown>> {
    const { rows } = await queries.run(call, {
      sql: `SELECT ${column} FROM frames WHERE coalesce(name, '') REGEXP :pattern
            UNION SELECT ${column} FROM cells WHERE code REGEXP :pattern OR stdout REGEXP :pattern`,
      params: { pattern },
    })
    return new Set(rows.flat())
  }

  return async ({ frame_id, pattern, status, roots_only, page, page_size, limit }, call) => {
    const visible = visibleFrames(context, call)
    if (frame_id === undefined) {
      const matches = pattern && (await matching(call, pattern, roots_only ? 'session_id' : 'frame_id'))
      const wanted = visible.filter(({ id, depth }) => (!roots_only || depth === 0) && (!matches || matches.has(id)))
      const found = summarise(context, wanted.reverse()).filter((frame) => !status || frame.status === status)
      const frames = found.slice(page * limit, (page + 1) * limit)
      return { mode: pattern ? 'search' : 'browse', frames, total: found.length }
    }

    const [frame] = summarise(
      context,
      visible.filter(({ id }) => id === frame_id),
    )
    if (!frame)
      throw new HostError('not_found', `There is no frame "${clip(frame_id, 100)}" here. List them with frames.`)
    const end = (page + 1) * page_size
    const cells = context.needs.kernels
      .outline(frame.session_id)
      .filter((cell) => cell.frame_id === frame_id)
      .slice(page * page_size, end)
      .flatMap(({ cell_id }) => context.needs.kernels.cell(frame.session_id, cell_id) ?? [])
    return {
      ...frame,
      mode: 'detail',
      children: visible.filter(({ parent_id }) => parent_id === frame_id).map(({ id }) => id),
      artifacts: context.catalog.list(frame.session_id, { frame_id }),
      page,
      page_size,
      has_more: end < frame.cell_count,
      cells: cells.map((cell) => ({ ...cell, stdout: clip(stdoutOf(cell), stdoutShown) })),
    }
  }
}
