// Gathers what a session's kernels and the host are recorded to have written, by inode, so that a rename loses nothing.
import type { Stats } from 'node:fs'
import { setImmediate } from 'node:timers/promises'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import type { Kernels } from 'labhost/plugins/kernel/contract'
import type { Session, SessionSummary } from '#sdk'

/** Tells one content of a file from another, under any name and mode. */
export type State = Pick<Stats, 'ino' | 'size' | 'mtimeMs'>

export interface Write extends State {
  at: number
  /** It gave the file all of its content, and did not just move it or add to it. */
  isWhole: boolean
  /** `seen` only happened while a cell ran. `foreign` is a copy that the host brought, or another session's work. */
  by: 'session' | 'seen' | 'foreign'
}

export type WritesByInode = Map<number, Write[]>

interface Records {
  kernels: Kernels
  files: WorkspaceFiles
  sessions: SessionSummary[]
}

const usesPerQuery = 1000

export async function gatherWrites({ id, workspace }: Session, records: Records): Promise<WritesByInode> {
  const byInode: WritesByInode = new Map()
  const alike = (write: Write): Write[] => byInode.get(write.ino)?.filter((other) => isSame(other, write)) ?? []
  for await (const write of writesOf(id, 0, records)) {
    const writes = byInode.get(write.ino) ?? []
    byInode.set(write.ino, writes)
    // A kernel sees what the host puts back during its cell, and takes it for its own.
    if (alike(write).every(({ by }) => by !== 'foreign')) writes.push(write)
  }

  // It also sees what other sessions write meanwhile.
  const began = records.sessions.find((each) => each.id === id)?.created_at ?? 0
  for (const other of records.sessions.filter((each) => each.id !== id && each.workspace === workspace)) {
    for await (const write of writesOf(other.id, began, records)) {
      const ours = write.by !== 'seen' && write.isWhole ? alike(write) : []
      if (ours.every(({ by }) => by === 'seen')) for (const each of ours) each.by = 'foreign'
    }
  }
  return byInode
}

/** The host's come first. */
async function* writesOf(sessionId: string, since: number, { kernels, files }: Records): AsyncIterable<Write> {
  for (const write of files.writesFor(sessionId, since))
    yield { ...write, isWhole: true, by: write.isCopy ? 'foreign' : 'session' }
  let before: number | undefined
  do {
    const uses = kernels.fileUses(sessionId, { access: 'write', before }, usesPerQuery).filter(({ at }) => at >= since)
    for (const { stamp, at, keeps_content, is_certain } of uses)
      if (stamp) yield { ...stateIn(stamp), at, isWhole: !keeps_content, by: is_certain ? 'session' : 'seen' }
    before = uses[usesPerQuery - 1]?.id
    await setImmediate()
  } while (before !== undefined)
}

export function stateIn(stamp: string): State {
  const [ino = 0, size = 0, mtimeNs = 0] = stamp.split(':').map(Number)
  return { ino, size, mtimeMs: mtimeNs / 1e6 }
}

/** A time in milliseconds has lost its last digits to floating point. */
export function isSame(one: State, other: State): boolean {
  return one.size === other.size && Math.abs(one.mtimeMs - other.mtimeMs) < 0.002
}
