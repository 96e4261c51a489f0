import type { Stats } from 'node:fs'
import { isAbsolute } from 'node:path'
import type { StoredVersion } from 'labhost/plugins/data/contract'
import type { WorkspaceFile } from 'labhost/plugins/files/contract'
import { isFinished, type Kernels } from 'labhost/plugins/kernel/contract'
import type { Session } from '#sdk'
import { isSame, type State, stateIn, type Write, type WritesByInode } from './writes.ts'

/** Which files and versions a session made. */
export class Authorship {
  readonly #session: Session
  readonly #kernels: Kernels
  readonly #writes: WritesByInode
  #cells?: ReturnType<Kernels['outline']>

  constructor(session: Session, kernels: Kernels, writes: WritesByInode) {
    this.#session = session
    this.#kernels = kernels
    this.#writes = writes
  }

  madeFile({ path, stats }: WorkspaceFile): boolean {
    // Older writes were to another file, whose inode this one was given.
    const writes = this.#writesTo(stats).filter(({ at }) => at >= Math.floor(stats.birthtimeMs))
    const latest = writes.filter((write) => isSame(write, stats))
    if (latest.some(({ by }) => by === 'foreign')) return false
    return accountFor(stats, writes) || this.#wasBornInCell(stats, latest.length > 0 || isAbsolute(path))
  }

  /** `history` is the artifact's versions, oldest first. */
  madeVersion({ checksum }: StoredVersion, history: StoredVersion[]): boolean {
    // A restored version is as the first one that had its bytes.
    const alike = history.filter((version) => version.checksum === checksum)
    // Bytes that came from no file were given by a search or a job.
    if (alike[0]?.stamp === null) return true
    const states = alike.flatMap(({ stamp }) => (stamp ? stateIn(stamp) : []))
    return states.some((state) => accountFor(state, this.#writesTo(state)))
  }

  #writesTo({ ino }: State): Write[] {
    return this.#writes.get(ino) ?? []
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

/** The session began the file's content, and was the last to change it. */
function accountFor(state: State, writes: Write[]): boolean {
  const own = writes.filter(({ by }) => by !== 'foreign')
  return own.some(({ isWhole }) => isWhole) && own.some((write) => isSame(write, state))
}
