import type { Stats } from 'node:fs'
import { isAbsolute } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import type { Session } from 'labhost'
import type { StoredVersion } from 'labhost/plugins/data/contract'
import type { WorkspaceFile, WorkspaceFiles } from 'labhost/plugins/files/contract'
import { isFinished, type Kernels } from 'labhost/plugins/kernel/contract'

/** Tells one content of a file from another, under any name and mode. */
type State = Pick<Stats, 'ino' | 'size' | 'mtimeMs'>

interface Write extends State {
  at: number
  /** It gave the file all of its content, and did not just move it, add to it or bring it back. */
  isWhole: boolean
  isCopy?: boolean
}

const usesPerQuery = 10_000

/** Which files and versions a session made, by what its kernels and the host are recorded to have written. */
export class Authorship {
  readonly #session: Session
  readonly #kernels: Kernels
  readonly #writesByInode = new Map<number, Write[]>()
  #cells?: ReturnType<Kernels['outline']>

  private constructor(session: Session, kernels: Kernels) {
    this.#session = session
    this.#kernels = kernels
  }

  static async of(session: Session, kernels: Kernels, files: WorkspaceFiles): Promise<Authorship> {
    const authorship = new Authorship(session, kernels)
    for (const write of files.writesFor(session)) authorship.#add({ ...write, isWhole: !write.isCopy })
    let before: number | undefined
    do {
      const uses = kernels.fileUses(session.id, { access: 'write', before }, usesPerQuery)
      for (const { stamp, at, keeps_content } of uses)
        if (stamp) authorship.#add({ ...stateIn(stamp), at, isWhole: !keeps_content })
      before = uses[usesPerQuery - 1]?.id
      await setImmediate()
    } while (before !== undefined)
    return authorship
  }

  madeFile({ path, stats }: WorkspaceFile): boolean {
    // Older writes were to another file, whose inode this one was given.
    const writes = this.#writesTo(stats).filter(({ at }) => at >= Math.floor(stats.birthtimeMs))
    const latest = writes.filter((write) => isSame(write, stats))
    if (latest.some(({ isCopy }) => isCopy)) return false
    if (latest.length > 0 && writes.some(({ isWhole }) => isWhole)) return true
    return this.#wasBornInCell(stats, latest.length > 0 || isAbsolute(path))
  }

  /** `history` is the artifact's versions, oldest first. */
  madeVersion({ checksum }: StoredVersion, history: StoredVersion[]): boolean {
    // A restored version is as the first one that had its bytes.
    const alike = history.filter((version) => version.checksum === checksum)
    // Bytes that came from no file were given by a search or a job.
    if (alike[0]?.stamp === null) return true
    return alike.some(({ stamp }) => {
      if (!stamp) return false
      const state = stateIn(stamp)
      const writes = this.#writesTo(state)
      return writes.some((write) => isSame(write, state) && !write.isCopy) && writes.some(({ isWhole }) => isWhole)
    })
  }

  #add(write: Write): void {
    const writes = this.#writesByInode.get(write.ino) ?? []
    this.#writesByInode.set(write.ino, writes)
    // A kernel sees what the host puts back during its cell, and takes it for its own.
    if (!writes.some((earlier) => earlier.isCopy && isSame(earlier, write))) writes.push(write)
  }

  #writesTo({ ino }: State): Write[] {
    return this.#writesByInode.get(ino) ?? []
  }

  /**
   * For what kernels cannot report in full: a program's writes in a mount, in a folder that is too new to be watched,
   * or past a cell's limit. A file system that keeps no birth time gives 0.
   */
  #wasBornInCell({ birthtimeMs, mtimeMs }: Stats, isUnwatched: boolean): boolean {
    const { id } = this.#session
    this.#cells ??= this.#kernels.outline(id)
    return this.#cells.some(({ cell_id, status, created_at, updated_at }) => {
      const endedAt = isFinished(status) ? updated_at : Date.now()
      if (birthtimeMs < created_at || Math.max(birthtimeMs, mtimeMs) > endedAt + 1) return false
      return isUnwatched || this.#hasGap(cell_id)
    })
  }

  #hasGap(cellId: string): boolean {
    const notices = this.#kernels.cell(this.#session.id, cellId)?.notices ?? []
    return notices.some(({ kind }) => kind === 'files_incomplete')
  }
}

function stateIn(stamp: string): State {
  const [ino = 0, size = 0, mtimeNs = 0] = stamp.split(':').map(Number)
  return { ino, size, mtimeMs: mtimeNs / 1e6 }
}

/** A time in milliseconds has lost its last digits to floating point. */
function isSame(one: State, other: State): boolean {
  return one.size === other.size && Math.abs(one.mtimeMs - other.mtimeMs) < 0.002
}
