import type { Store } from './open.ts'
import { inTurns } from './turns.ts'

/** Few enough for the reserve to hold, since each page that moves is written to the log first. */
const pagesAtOnce = 200

/** Returns the store's free pages to the disk. A store that was made without `auto_vacuum` can only reuse them. */
export async function shrinkStore({ $client: sqlite, room }: Store): Promise<void> {
  const read = (pragma: string): number => Number(sqlite.pragma(pragma, { simple: true }))
  if (read('auto_vacuum') > 0) {
    await inTurns(() => {
      room.urgently(() => sqlite.exec(`PRAGMA incremental_vacuum(${pagesAtOnce})`))
      return read('freelist_count') > 0
    })
  }
  room.checkpoint()
}
