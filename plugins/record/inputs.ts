import type { OpenFile, WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type FileUse, fileStamp, type Kernels } from 'labhost/plugins/kernel/contract'
import { digestOf } from '#lib/hash'
import { type Call, HostError, type Session } from '#sdk'

const writesConsidered = 200

/** Whether a replay makes these bytes again, which it does if the session's own kernel wrote them. */
export function isMadeByCells(kernels: Kernels, { id }: Session, { path, stamp, id: readId }: FileUse): boolean {
  const writes = kernels.fileUses(id, { path, access: 'write' }, writesConsidered)
  if (stamp === null) return writes.some((write) => write.frame_id === id && write.id < readId)
  // A change of owner or mode moves only the last part of a stamp.
  const content = stamp.slice(0, stamp.lastIndexOf(':') + 1)
  const same = writes.filter((write) => write.stamp?.startsWith(content))
  const own = same.filter((write) => write.frame_id === id)
  // A kernel that waits for a child agent also sees what the child writes.
  return own.some((write) => write.is_certain) || (own.length > 0 && own.length === same.length)
}

/** Opens a file, if it still has the bytes that a cell read. */
export async function openAsRead(files: WorkspaceFiles, call: Call, { path, stamp }: FileUse): Promise<OpenFile> {
  const file = await files.open(call, path)
  if (fileStamp(await file.handle.stat({ bigint: true })) === stamp) return file
  await file.handle.close()
  throw new HostError('conflict', 'It changed before it could be copied.')
}

/** Undefined if the file cannot be opened. */
export async function checksumAt(files: WorkspaceFiles, call: Call, path: string): Promise<string | undefined> {
  const file = await files.open(call, path).catch(() => undefined)
  return file && (await digestOf(file.handle.createReadStream())).sha256
}

export function isExecutable({ stats }: OpenFile): boolean {
  return (stats.mode & 0o100) !== 0
}
