import type { OpenFile, WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type CellUse, fileStamp } from 'labhost/plugins/provenance/contract'
import { digestOf } from '#lib/hash'
import { type Call, HostError } from '#sdk'

/** Opens a file, if it still has the bytes that a cell read. */
export async function openAsRead(files: WorkspaceFiles, call: Call, { path, stamp }: CellUse): Promise<OpenFile> {
  const file = await files.open(call, path, { isInput: false })
  if (fileStamp(await file.handle.stat({ bigint: true })) === stamp) return file
  await file.handle.close()
  throw new HostError('conflict', 'It changed before it could be copied.')
}

/** Undefined if the file cannot be opened. */
export async function checksumAt(files: WorkspaceFiles, call: Call, path: string): Promise<string | undefined> {
  const file = await files.open(call, path, { isInput: false }).catch(() => undefined)
  return file && checksumOf(file)
}

/** It closes the file. */
export async function checksumOf({ handle, digest }: OpenFile): Promise<string> {
  return (await (digest?.().finally(() => handle.close()) ?? digestOf(handle.createReadStream()))).sha256
}

export function isExecutable({ stats }: OpenFile): boolean {
  return (stats.mode & 0o100) !== 0
}
