import { existsSync, rmSync } from 'node:fs'
import { dirname } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import Sqlite from 'better-sqlite3'
import { newId } from './ids.ts'

export interface FileLock {
  release(): void
}

/**
 * Takes an exclusive lock on a file, or returns `null` if another holder has it.
 * The system frees the lock when its process dies, however it dies, so none is ever stale.
 * Keep a reference to the lock: it is also freed when it is garbage-collected.
 */
export function tryLock(file: string): FileLock | null {
  // Node has no flock, and SQLite already knows how to lock a file on every platform.
  const holder = new Sqlite(file, { timeout: 0 })
  try {
    holder.pragma('journal_mode = MEMORY')
    holder.exec('BEGIN EXCLUSIVE')
    return { release: () => void holder.close() }
  } catch (error) {
    holder.close()
    if (isBusy(error)) return null
    throw error
  }
}

/** Looks without taking the lock, so that two who look at once do not take each other for its holder. */
export function isLocked(file: string): boolean {
  let reader: Sqlite.Database | undefined
  try {
    reader = new Sqlite(file, { readonly: true, timeout: 0 })
    reader.pragma('schema_version')
    return false
  } catch (error) {
    if (isBusy(error)) return true
    if (existsSync(file)) throw error
    return false
  } finally {
    reader?.close()
  }
}

/** Locks a file that nobody else knows of yet, which can only fail where the file system has no locks. */
export function takeNewLock(file: string): FileLock {
  const lock = tryLock(file)
  if (lock) return lock
  rmSync(file, { force: true })
  throw new Error(`${dirname(file)} is on a file system whose locks do not work. Its administrator can turn them on.`)
}

export async function waitForLock(file: string, signal?: AbortSignal): Promise<FileLock> {
  for (let tries = 0; ; tries++) {
    const lock = tryLock(file)
    if (lock) return lock
    if (tries === 0) requireLocksBeside(file)
    await sleep(25 + Math.random() * 50, undefined, { signal })
  }
}

export async function withLock<Result>(
  file: string,
  work: () => Result,
  signal?: AbortSignal,
): Promise<Awaited<Result>> {
  const lock = await waitForLock(file, signal)
  try {
    return await work()
  } finally {
    lock.release()
  }
}

/** To SQLite, a lock that NFS cannot give looks like one that is taken, and the wait for it would never end. */
function requireLocksBeside(file: string): void {
  const probe = `${file}.${newId('probe')}`
  takeNewLock(probe).release()
  rmSync(probe)
}

export function isBusy(error: unknown): boolean {
  return error instanceof Sqlite.SqliteError && error.code === 'SQLITE_BUSY'
}
