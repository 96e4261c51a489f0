import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import type { Site } from './site.ts'

/** Checks the store itself, once the hosts have stopped. `answered` counts each session's successful calls. */
export function checkStore({ dataDir, ledger }: Site, answered: Map<string, number>): void {
  const store = new Sqlite(join(dataDir, 'labhost.db'))
  const verdict = store.pragma('integrity_check(1)', { simple: true })
  if (verdict !== 'ok') ledger.fault('kept', `The store is damaged: ${verdict}`)
  for (const orphan of store.pragma('foreign_key_check') as object[]) ledger.fault('kept', JSON.stringify(orphan))

  const query = "SELECT session_id, count(*) FROM audit WHERE surface = 'http' AND status = 'ok' GROUP BY 1"
  const audited = new Map(store.prepare<[], [string, number]>(query).raw().all())
  for (const [session, calls] of answered) {
    const rows = audited.get(session) ?? 0
    if (rows < calls) ledger.fault('kept', `${session} had ${calls} calls answered, and the audit has ${rows}.`)
  }
  store.close()
}

/** The sessions that nobody deleted, which are those of the canaries. */
export function keptSessions({ dataDir }: Site): string[] {
  const store = new Sqlite(join(dataDir, 'labhost.db'))
  const ids = store.prepare<[], string>('SELECT id FROM sessions').pluck().all()
  store.close()
  return ids
}
