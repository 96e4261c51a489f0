import { cellsInStore, unfinishedStatuses } from 'labhost/plugins/kernel/contract'
import type { Call, FrameRecord } from '#sdk'
import type { Context } from '../context.ts'
import type { Source } from './protocol.ts'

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
