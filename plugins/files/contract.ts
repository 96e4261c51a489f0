import type { Stats } from 'node:fs'
import type { FileHandle } from 'node:fs/promises'
import type { Digest } from '#lib/hash'
import { type Assessment, type Call, defineService, HostError } from '#sdk'
import type { SecretPath, SecretPathOptions } from './rules/secret-paths.ts'
import type { TreeRequest, WatchedTree } from './watch/tree.ts'

export type { AutorunGuard, Change, Held } from './autorun/guard.ts'
export * from './remote/disk.ts'
export {
  autorunNames,
  foldersHiddenFrom,
  isSecretPath,
  protectedFolders,
  secretFolders,
  secretNames,
  sensitiveNames,
  templateNames,
  tierPatterns,
} from './rules/names.ts'
export type { DeniedTargets } from './watch/denials.ts'
export type { Guarded, WatchedTree } from './watch/tree.ts'

export type { SecretPath, SecretPathOptions }

/**
 * What a sandbox should hide under `root`: whatever has a secret name, or is the target of a link that has one.
 * Only the outermost are listed. Installed packages and virtual environments are left readable.
 * A folder that cannot be read is listed too. It rejects if the search is too long.
 */
export async function secretPathsIn(root: string, options: SecretPathOptions = {}): Promise<SecretPath[]> {
  const { findSecretPaths } = await import('./rules/secret-paths.ts')
  return findSecretPaths(root, options)
}

/** Follows what a sandbox has to guard in the workspace or a mount. */
export async function watchTree(request: TreeRequest): Promise<WatchedTree> {
  const { WatchedTree } = await import('./watch/tree.ts')
  return new WatchedTree(request)
}

/** Refuses a child agent that has no method of its own for writing files. */
export function requireWriter({ frame }: Call): void {
  if (!frame.can('write_file') && !frame.can('bash'))
    throw new HostError('denied', 'This child agent may not write files. Its parent can give it "write_file".')
}

export interface WorkspaceFile {
  /** With links resolved: relative to the workspace, or absolute in a mount. */
  path: string
  stats: Stats
}

export interface OpenFile extends WorkspaceFile {
  /** Open for reading, and yours to close. */
  handle: FileHandle
  /** Set if it is on another machine, and hashes it there. */
  digest?(): Promise<Digest>
}

export interface WriteOptions {
  /** Fail with `conflict` if the file exists. */
  exclusive?: boolean
  /** If false, fail with `conflict` if a file with other bytes exists. Pass on your caller's `overwrite`. Default: true. */
  overwrite?: boolean
  /** Permission bits. Default: those of the file that is replaced. */
  mode?: number
  /** The content is put back or brought from elsewhere, so it does not count as something that the session made. */
  isCopy?: boolean
}

export interface Written {
  path: string
  bytes: number
  sha256: string
}

export interface Walk {
  /** Sorted by path. */
  files: WorkspaceFile[]
  /** What is there, but not among `files`. Secret paths go unnamed. */
  passedOver: { path: string; reason: 'link' | 'hard_link' | 'sensitive' | 'special' | 'denied' }[]
  /** Why some files may be missing, as a sentence. Null when the walk saw everything. */
  incomplete: string | null
}

/** Each is given paths relative to the workspace. One that throws stops the walk. */
export interface Visitor {
  enters(folder: string): boolean
  file(found: WorkspaceFile): void
  passOver(found: Walk['passedOver'][number]): void
}

/**
 * A session's files, under the rules of the file methods. Paths are relative to the workspace, or absolute.
 * A refusal is a `HostError`.
 */
export interface WorkspaceFiles {
  /**
   * For a method's guard, which should return the result. A file that needs a person's approval
   * can be opened, written or removed only by a call that assessed it.
   */
  assess(call: Call, path: string, access: 'read' | 'write'): Promise<Assessment>
  /**
   * Opens a regular file that has one hard link. A cell that makes the call counts as having read it,
   * unless `isInput` is false, as it should be for a file that is only hashed or copied.
   */
  open(call: Call, path: string, options?: { isInput?: boolean }): Promise<OpenFile>
  /** The file appears whole, with any missing folders, or nothing changes. */
  write(
    call: Call,
    path: string,
    content: Uint8Array | AsyncIterable<Uint8Array>,
    options?: WriteOptions,
  ): Promise<Written>
  /** Removes one regular file. As everywhere, a link stands for its target. */
  remove(call: Call, path: string): Promise<void>
  /** False if it holds anything, or is no folder. */
  removeEmptyFolder(call: Call, path: string): Promise<boolean>
  /** The same service for this one call, looking for links to secrets once, not at each of many files. */
  batch(call: Call): Promise<WorkspaceFiles>
  /** The files in the workspace that `open` accepts with no approval. It follows no link. */
  walk(call: Call): Promise<Walk>
  /** As `walk`, in no order, holding nothing in memory, and for as long as the call may take. Returns `incomplete`. */
  visit(call: Call, visitor: Visitor): Promise<string | null>
}

export const workspaceFiles = defineService<WorkspaceFiles>('files.workspace')
