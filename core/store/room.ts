import type Sqlite from 'better-sqlite3'
import { isBusy } from '#lib/lock'
import { HostError, messageOf } from '../../sdk/errors.ts'
import type { Log } from '../log.ts'
import { isOutOfSpace, type Reserve, reserveBytes, sizeOf } from './reserve.ts'

type Write = () => unknown

const lookMs = 1000
const maxWaiting = 10_000
const keptForFreeing = reserveBytes / 2

export function diskIsFull(cause?: unknown): HostError {
  return new HostError(
    'unavailable',
    "The data folder's disk is full, or its quota is used up. Stop what fills it with kernel.interrupt, then delete " +
      'files there, or run "labhost sessions delete" or "labhost gc". Work goes on once there is room.',
    { cause },
  )
}

/** Keeps the store usable on a full disk. Each write here may be tried again, so it must be one transaction. */
export class Room {
  readonly #sqlite: Sqlite.Database
  readonly #reserve: Reserve
  readonly #log: Log
  readonly #timer: NodeJS.Timeout
  #waiting: Write[] = []
  #isFull = false

  constructor(sqlite: Sqlite.Database, reserve: Reserve, log: Log) {
    this.#sqlite = sqlite
    this.#reserve = reserve
    this.#log = log
    this.#timer = setInterval(() => this.#look(), lookMs).unref()
  }

  /** Whether writes are waiting. */
  get isBehind(): boolean {
    return this.#waiting.length > 0
  }

  /** True from when a write fails for want of room, until the reserve is whole and what waited is stored. */
  isFull(): boolean {
    if (this.#isFull) this.#recover()
    return this.#isFull
  }

  /** The error to report in place of one that a full disk caused. Any other is returned as it is. */
  explain(error: unknown): unknown {
    return this.#noteIfFull(error) ? diskIsFull(error) : error
  }

  /** For what stops work or frees space. On a full disk it draws on the reserve, down to `keep` bytes. */
  urgently<Result>(write: () => Result, keep = 0): Result {
    if (this.#sqlite.inTransaction) return write()
    for (;;) {
      try {
        return write()
      } catch (error) {
        if (!this.#noteIfFull(error)) throw error
        if (!this.#reserve.spend(keep)) throw diskIsFull(error)
      }
    }
  }

  /** As `urgently`. On a full disk it does not first overwrite what it deletes, so shrink the store after it. */
  deleting<Result>(write: () => Result): Result {
    try {
      if (!this.#isFull) return write()
    } catch (error) {
      if (!this.#noteIfFull(error)) throw error
    }
    this.#sqlite.pragma('secure_delete = FAST')
    try {
      return this.urgently(write)
    } finally {
      this.#sqlite.pragma('secure_delete = ON')
    }
  }

  /** For a write that can be done without. It gives up if the store is locked, or half of the reserve is not enough. */
  sparingly<Result>(write: () => Result): Result | undefined {
    try {
      return this.urgently(write, keptForFreeing)
    } catch (error) {
      if (!this.#mayPass(error)) throw error
      return undefined
    }
  }

  /** Stores now if half of the reserve allows it, and otherwise later. It returns false if the write has to wait. */
  promptly(write: Write): boolean {
    return this.#nowOrLater(write, () => this.urgently(write, keptForFreeing))
  }

  /** Stores now, or else in order once there is room. It returns false if the write has to wait. */
  eventually(write: Write): boolean {
    if (!this.isBehind || this.#sqlite.inTransaction) return this.#nowOrLater(write, write)
    this.#waiting.push(write)
    return false
  }

  /** As `eventually`, for small writes of which there can be any number. It throws if too many wait. */
  ifPossible(write: Write): void {
    if (this.#waiting.length >= maxWaiting) throw diskIsFull()
    this.eventually(write)
  }

  /** The last chance for what waits, as the host stops. It says whether all of it is stored. */
  flush(): boolean {
    this.#waiting = this.#waiting.filter((write) => !this.#stores(() => this.urgently(write, keptForFreeing / 2)))
    return !this.isBehind
  }

  /** Folds the write-ahead log into the store if it can, which is when either file shrinks. */
  checkpoint(): void {
    // On a full disk the log keeps its space, since it is the only space that a cell cannot take.
    if (this.#isFull && !this.#hasLargeLog()) this.#stores(() => this.#fold('PASSIVE'))
    else this.sparingly(() => this.#fold('TRUNCATE'))
  }

  close(): void {
    clearInterval(this.#timer)
  }

  #nowOrLater(write: Write, attempt: Write): boolean {
    try {
      attempt()
      return true
    } catch (error) {
      if (!this.#mayPass(error)) throw error
      this.#waiting.push(write)
      return false
    }
  }

  #look(): void {
    try {
      if (this.#isFull) this.#recover()
      else if (this.#storeWaiting()) this.#reserve.topUp()
    } catch (error) {
      this.#log(`Could not check the data folder's disk: ${messageOf(error)}`)
    }
  }

  #recover(): void {
    if (this.#hasLargeLog()) this.#stores(() => this.#fold('TRUNCATE'))
    if (!this.#reserve.refill() || !this.#reserve.hasRoomBeside() || !this.#storeWaiting()) return
    this.#isFull = false
    this.#log("The data folder's disk has room again.", { event: 'disk_has_room' })
  }

  /** A large write that failed leaves its size to the log, which may then be all that fills the disk. */
  #hasLargeLog(): boolean {
    return sizeOf(`${this.#sqlite.name}-wal`) > reserveBytes
  }

  /** Writers wait behind this, so it gives up soon. */
  #fold(mode: 'PASSIVE' | 'TRUNCATE'): void {
    const patience = this.#sqlite.pragma('busy_timeout', { simple: true })
    this.#sqlite.pragma('busy_timeout = 1000')
    try {
      this.#sqlite.pragma(`wal_checkpoint(${mode})`)
    } finally {
      this.#sqlite.pragma(`busy_timeout = ${patience}`)
    }
  }

  #storeWaiting(): boolean {
    const stuck = this.#waiting.findIndex((write) => !this.#stores(write))
    this.#waiting = stuck < 0 ? [] : this.#waiting.slice(stuck)
    return stuck < 0
  }

  /** False if the write is worth another try. */
  #stores(write: Write): boolean {
    try {
      write()
    } catch (error) {
      if (this.#mayPass(error)) return false
      // Its session has been deleted meanwhile.
      if ((error as { code?: string }).code === 'SQLITE_CONSTRAINT_FOREIGNKEY') return true
      this.#log(`A write that had waited for room failed: ${messageOf(error)}`, { level: 'error' })
    }
    return true
  }

  #mayPass(error: unknown): boolean {
    return isBusy(error) || this.#noteIfFull(error)
  }

  #noteIfFull(error: unknown): boolean {
    if (!(error instanceof Error)) return false
    if (!this.#isLackOfRoom(error)) return this.#noteIfFull(error.cause)
    if (!this.#isFull) this.#log(diskIsFull().message, { level: 'error', event: 'disk_full' })
    this.#isFull = true
    return true
  }

  /** SQLite reports a used-up quota as any other I/O error, and a system error may be about another disk. */
  #isLackOfRoom(error: NodeJS.ErrnoException): boolean {
    if (error.code === 'SQLITE_FULL') return true
    const isSuspect = /^SQLITE_(IOERR|CANTOPEN)/.test(error.code ?? '') || isOutOfSpace(error)
    return isSuspect && !this.#reserve.hasRoomBeside()
  }
}
