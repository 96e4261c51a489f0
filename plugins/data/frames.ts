import type Sqlite from 'better-sqlite3'
import { stdoutOf } from 'labhost/plugins/kernel/contract'
import { clip } from '#lib/wording'
import { type Call, type Database, type FrameRecord, type Handler, HostError } from '#sdk'
import type { Context } from './context.ts'
import type { FrameSummary } from './methods/history.ts'
import type { methods } from './methods/index.ts'
import { summariesOf, visibleFrames } from './sql/frames.ts'
import type { Queries } from './sql/queries.ts'

const stdoutShown = 10_000

function summarise({ db }: Context, frames: FrameRecord[]): FrameSummary[] {
  const { sql, params } = summariesOf(frames)
  const { $client } = db as Database & { $client: Sqlite.Database }
  return $client.prepare(`${sql} ORDER BY position`).all(params) as FrameSummary[]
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

    const named = visible.filter(({ id }) => id === frame_id)
    const [frame] = summarise(context, named)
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
