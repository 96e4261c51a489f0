// Which files a session made. Writes are matched by inode, so that a rename loses nothing.

import type { Stats } from 'node:fs'
import { isAbsolute } from 'node:path'
import { setImmediate } from 'node:timers/promises'
import { isFinished, type Kernels } from 'labhost/plugins/kernel/contract'
import { getOrSet } from '#lib/maps'
import { type Session, type SessionSummary, sharesWorkspace } from '#sdk'
import type { Authorship } from './contract.ts'
import type { UseLog } from './log.ts'
import { contentPart } from './stamps.ts'
import type { Use } from './tables.ts'

/** Tells one content of a file from another, under any name and mode. */
type State = Pick<Stats, 'ino' | 'size' | 'mtimeMs'>

/** The writes that left one content. It is foreign if the host copied it here, or another session made it. */
interface Content extends State {
  writes: Use[]
  isForeign: boolean
}

export async function authorshipOf(
  log: UseLog,
  session: Session,
  sessions: SessionSummary[],
  kernels: Pick<Kernels, 'outline' | 'cell'>,
): Promise<Authorship> {
  const { id } = session
  const contents = new Map<string, Content>()
  await forEachWrite(log, id, 0, (write, key) => {
    const content = contents.get(key) ?? { ...stateIn(key), writes: [], isForeign: false }
    // A kernel sees what the host puts back during its cell, and takes it for its own. The last call knows better.
    if (write.call_id && !content.writes.some(({ call_id }) => call_id)) content.isForeign = write.is_copy
    contents.set(key, content)
    content.writes.push(write)
  })

  // It also sees what other sessions write meanwhile.
  const began = sessions.find((each) => each.id === id)?.created_at ?? 0
  for (const other of sessions.filter((each) => each.id !== id && sharesWorkspace(session, each))) {
    await forEachWrite(log, other.id, began, ({ is_certain, keeps_content }, key) => {
      const ours = is_certain && !keeps_content ? contents.get(key) : undefined
      if (ours?.writes.every((write) => !write.is_certain)) ours.isForeign = true
    })
  }

  const byInode = new Map<number, Content[]>()
  for (const content of contents.values()) {
    getOrSet(byInode, content.ino, () => []).push(content)
  }

  let cells: ReturnType<Kernels['outline']> | undefined
  /**
   * For what kernels cannot report in full: a program's writes in a mount, in a folder that is too new to be watched,
   * or past a cell's limit. A file system that keeps no birth time gives 0.
   */
  function wasBornInCell({ birthtimeMs, mtimeMs }: Stats, isUnwatched: boolean): boolean {
    cells ??= kernels.outline(id)
    return cells.some(({ cell_id, status, created_at, updated_at }) => {
      const endedAt = isFinished(status) ? updated_at : Date.now()
      if (birthtimeMs < created_at || Math.max(birthtimeMs, mtimeMs) > endedAt + 1) return false
      return isUnwatched || kernels.cell(id, cell_id)?.notices.some(({ kind }) => kind === 'files_incomplete')
    })
  }

  return {
    madeFile({ path, stats }) {
      // Older writes were to another file, whose inode this one was given.
      const history = (byInode.get(stats.ino) ?? [])
        .map((content) => ({
          ...content,
          writes: content.writes.filter(({ at }) => at >= Math.floor(stats.birthtimeMs)),
        }))
        .filter(({ writes }) => writes.length > 0)
      const latest = history.find((content) => isSame(content, stats))
      if (latest?.isForeign) return false
      return isOwn(stats, history) || wasBornInCell(stats, latest !== undefined || isAbsolute(path))
    },
    madeStamp(stamp) {
      const state = stateIn(stamp)
      return isOwn(state, byInode.get(state.ino) ?? [])
    },
  }
}

/** Newest first, each with the key of the content that it left. Other calls run between pages. */
async function forEachWrite(
  log: UseLog,
  sessionId: string,
  since: number,
  visit: (write: Use, key: string) => void,
): Promise<void> {
  for (const page of log.writes(sessionId, since)) {
    for (const write of page) if (write.stamp) visit(write, contentPart(write.stamp))
    await setImmediate()
  }
}

function isOwn(state: State, history: Content[]): boolean {
  const own = history.filter(({ isForeign }) => !isForeign)
  const isBegun = own.some(({ writes }) => writes.some(({ keeps_content }) => !keeps_content))
  return isBegun && own.some((content) => isSame(content, state))
}

function stateIn(stamp: string): State {
  const [ino = 0, size = 0, mtimeNs = 0] = stamp.split(':').map(Number)
  return { ino, size, mtimeMs: mtimeNs / 1e6 }
}

/** A time in milliseconds has lost its last digits to floating point. */
function isSame(one: State, other: State): boolean {
  return one.size === other.size && Math.abs(one.mtimeMs - other.mtimeMs) < 0.002
}
