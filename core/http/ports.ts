// Any program can take the port of a host that has stopped, and would be sent the tokens that were meant for it.
import { rmSync } from 'node:fs'
import { join } from 'node:path'
import { isLocked, waitForLock } from '#lib/lock'

/** Shows that a host of this data folder listens there, until the returned function is called or the host dies. */
export async function markPort(dataDir: string, port: number): Promise<() => void> {
  const lock = await waitForLock(markOf(dataDir, port))
  return () => {
    rmSync(markOf(dataDir, port), { force: true })
    lock.release()
  }
}

export function isServedAt(dataDir: string, port: number): boolean {
  return isLocked(markOf(dataDir, port))
}

function markOf(dataDir: string, port: number): string {
  return join(dataDir, 'processes', `${port}.port`)
}
