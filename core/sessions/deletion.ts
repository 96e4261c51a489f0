import Sqlite from 'better-sqlite3'
import { eq } from 'drizzle-orm'
import { removeFolder } from '#lib/remove-folder'
import type { Store } from '../store/open.ts'
import { shrinkStore } from '../store/shrink.ts'
import { sessions } from '../store/tables.ts'
import { inTurns } from '../store/turns.ts'
import type { Reservations } from './reservations.ts'

/** A table whose rows go with their session. */
interface Dependant {
  name: string
  column: string
}

const rowsAtOnce = 500

/** Deletes a session's rows and folders. `onGone` runs as soon as the store no longer has it. */
export async function deleteSession(
  store: Store,
  reservations: Reservations,
  id: string,
  onGone: () => void,
): Promise<void> {
  const removeFolders = async (): Promise<void> => {
    for (const folder of reservations.foldersOf(id)) await removeFolder(folder)
  }
  // Deleting rows takes room. So a full disk gives up the order that leaves a session whole if the host dies midway.
  const isFull = store.trouble() !== undefined
  if (isFull) await removeFolders()
  // A million events in one transaction would lock other hosts out.
  for (const table of isFull ? dependants(store) : [{ name: 'events', column: 'session_id' }])
    await inTurns(() => deleteSome(store, table, id))
  store.room.deleting(() =>
    store.transaction(() => {
      store.delete(sessions).where(eq(sessions.id, id)).run()
      reservations.adopt(id)
    }),
  )
  onGone()
  await removeFolders()
  store.room.urgently(() => reservations.discard(id))
  // The session is gone even if this fails, and gc can finish it.
  if (isFull || store.trouble()) await shrinkStore(store).catch(() => {})
}

function dependants({ $client }: Store): Dependant[] {
  const query = `SELECT name, "from" AS column FROM sqlite_schema, pragma_foreign_key_list(name)
    WHERE type = 'table' AND "table" = 'sessions' AND on_delete = 'CASCADE' AND name != 'frames'`
  return $client.prepare<[], Dependant>(query).all()
}

function deleteSome({ $client, room }: Store, { name, column }: Dependant, id: string): boolean {
  const some = $client.prepare(`DELETE FROM "${name}" WHERE "${column}" = ? LIMIT ${rowsAtOnce}`)
  try {
    return room.deleting(() => some.run(id).changes > 0)
  } catch (error) {
    // Rows that others still refer to go with the session itself.
    if (error instanceof Sqlite.SqliteError && error.code.startsWith('SQLITE_CONSTRAINT')) return false
    throw error
  }
}
