// Who wrote a file. Every kernel in a workspace may see the write that one of them makes, so a certain write prevails.
import { resolve } from 'node:path'
import type { Database, Session } from '#sdk'
import type { Provenance } from './contract.ts'
import { UseLog } from './log.ts'
import { contentPart, stampAt } from './stamps.ts'

type WriterQueries = Pick<Provenance, 'wasOverwrittenUnseen' | 'isMadeByCells' | 'writersSince'>

export function writerQueries(log: UseLog): WriterQueries {
  return {
    wasOverwrittenUnseen({ id, session_id, frame_id, path, stamp }) {
      const writes = stamp === null ? [] : log.cellWrites(session_id, path, stamp)
      return writes.some((write) => write.frame_id === frame_id && write.id > id && write.stamp === stamp)
    },

    isMadeByCells({ id, session_id, path, stamp }) {
      const writes = log.cellWrites(session_id, path, contentPart(stamp ?? ''))
      const own = writes.filter((write) => write.frame_id === session_id)
      if (stamp === null) return own.some((write) => write.id < id)
      return own.some((write) => write.is_certain) || (own.length > 0 && own.length === writes.length)
    },

    writersSince(sessions, since) {
      const writes = sessions.flatMap(({ id, workspace }) =>
        [...log.writes(id, since)].flat().map((write) => ({ ...write, path: resolve(workspace, write.path) })),
      )
      const accountedFor = new Set(writes.flatMap(({ is_certain, stamp }) => (is_certain && stamp) || []))
      const writers = new Map<string | null, Set<string>>()
      for (const { session_id, path, stamp, is_certain } of writes) {
        if (!is_certain && accountedFor.has(stamp ?? '')) continue
        // By its stamp, a file is found even if a secret in its path was masked.
        for (const key of [path, stamp ?? path]) writers.set(key, (writers.get(key) ?? new Set()).add(session_id))
      }
      return (path) => [...new Set([path, stampAt(path)].flatMap((key) => [...(writers.get(key) ?? [])]))].sort()
    },
  }
}

/** The files that are still as the session is certain to have made them. */
export function lastWrittenBy(db: Database, { id, workspace }: Session): string[] {
  return [...new UseLog(db).writes(id, 0)].flat().flatMap(({ path, stamp, is_certain, is_copy }) => {
    const file = resolve(workspace, path)
    return is_certain && !is_copy && stamp !== null && stampAt(file) === stamp ? file : []
  })
}
