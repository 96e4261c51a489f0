import { randomBytes } from 'node:crypto'
import { appendFileSync, constants, rmSync, statfsSync, statSync, truncateSync, writeFileSync } from 'node:fs'
import { constants as system } from 'node:os'
import { join } from 'node:path'

export const reserveName = 'reserve'
export const reserveBytes = 8 * 2 ** 20
const stepBytes = 2 ** 20

/** A file that holds space on the data folder's disk, to be given up when that is full. */
export class Reserve {
  readonly #dataDir: string
  readonly #file: string
  readonly #wal: string

  constructor(dataDir: string, wal: string) {
    this.#dataDir = dataDir
    this.#file = join(dataDir, reserveName)
    this.#wal = wal
  }

  /** Gives up one step, unless that would leave less than `keep` bytes. */
  spend(keep: number): boolean {
    const bytes = sizeOf(this.#file)
    if (bytes <= keep) return false
    truncateSync(this.#file, Math.max(keep, bytes - stepBytes))
    // A cell that is still writing takes free space at once, but not the log's, where SQLite writes over the zeros.
    const flag = constants.O_WRONLY | constants.O_APPEND
    succeeds(() => writeFileSync(this.#wal, Buffer.alloc(stepBytes / 4), { flag } as object))
    return true
  }

  /** Takes back what it can, and says whether it is whole. */
  refill(): boolean {
    return succeeds(() => {
      // Random, since a disk that compresses would store zeros in no space.
      for (let missing = this.#missing(); missing > 0; missing = this.#missing())
        appendFileSync(this.#file, randomBytes(Math.min(missing, stepBytes)))
    })
  }

  /** Refills it only if that leaves plenty for other work. */
  topUp(): void {
    const missing = this.#missing()
    if (missing > 0) succeeds(() => freeBytes(this.#dataDir) > missing + reserveBytes && this.refill())
  }

  /** It has to try, since a quota does not show in the disk's free space. */
  hasRoomBeside(): boolean {
    const probe = `${this.#file}.probe`
    try {
      writeFileSync(probe, randomBytes(stepBytes))
      return true
    } catch (error) {
      return !isOutOfSpace(error)
    } finally {
      rmSync(probe, { force: true })
    }
  }

  /** As `hasRoomBeside`, but it writes nothing unless the disk looks full. */
  seemsToHaveRoom(): boolean {
    return freeBytes(this.#dataDir) > stepBytes || this.hasRoomBeside()
  }

  #missing(): number {
    return reserveBytes - sizeOf(this.#file)
  }
}

/** Node has no name for the error of a used-up quota. */
export function isOutOfSpace(error: unknown): boolean {
  const { code, errno = 0 } = error as NodeJS.ErrnoException
  return code === 'ENOSPC' || -errno === system.errno.EDQUOT
}

export function freeBytes(folder: string): number {
  const { bsize, bavail } = statfsSync(folder)
  return bsize * bavail
}

export function sizeOf(file: string): number {
  return statSync(file, { throwIfNoEntry: false })?.size ?? 0
}

function succeeds(write: () => void): boolean {
  try {
    write()
    return true
  } catch {
    return false
  }
}
