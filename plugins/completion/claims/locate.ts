import { basename, relative, resolve } from 'node:path'
import type { ArtifactStore, StoredVersion, VersionFilter } from 'labhost/plugins/data/contract'
import type { Walk, WorkspaceFile, WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type Call, HostError, workspaceOf } from '#sdk'

/** What a claim names now: a file, all that a folder holds, or a version. `absence` words it for a rejection. */
export type Located = { files: WorkspaceFile[] } | { version: StoredVersion } | { absence: string }

/** Looks up a submission's claims, and walks the workspace at most once for them all. */
export function createLocator(
  call: Call,
  files: WorkspaceFiles,
  artifacts: ArtifactStore | null,
): (name: string, kind: 'file' | 'id') => Promise<Located> {
  const { session } = call
  const workspace = workspaceOf(session)
  const find = (filter: VersionFilter): StoredVersion | undefined => artifacts?.find(session, filter)
  const inWorkspace = (path: string): string => relative(workspace, resolve(workspace, path))
  let walk: Walk | undefined

  /** A file comes before an artifact of its name, since the file is what a reader will open. */
  async function byName(name: string): Promise<Located> {
    const found = await onDisk(name)
    if ('files' in found) return found
    const path = inWorkspace(name)
    const version_id = artifacts?.copiedTo(session, resolve(workspace, name))
    const filters = version_id ? [{ version_id }] : [{ filename: name }, { filename: path }, { path }, { path: name }]
    const version = filters.map(find).find((each) => each?.has_snapshot)
    return version ? { version } : found
  }

  async function onDisk(name: string): Promise<Located> {
    try {
      const { handle, ...file } = await files.open(call, name, { isInput: false })
      await handle.close()
      return { files: [file] }
    } catch (error) {
      if (!(error instanceof HostError)) throw error
      if (error.code === 'not_found') return { absence: `"${name}"` }
      const held = error.code === 'invalid_input' ? await inFolder(inWorkspace(name)) : []
      if (held.length > 0) return { files: held }
      if (error.code === 'invalid_input' || error.code === 'denied') return { absence: `"${name}" (${error.message})` }
      throw error
    }
  }

  /** Files such as `.gitkeep` are no results. */
  async function inFolder(folder: string): Promise<WorkspaceFile[]> {
    walk ??= await files.walk(call)
    return walk.files.filter(
      ({ path }) => (folder === '' || path.startsWith(`${folder}/`)) && !basename(path).startsWith('.'),
    )
  }

  return async (name, kind) => {
    if (kind === 'file') return byName(name)
    if (!artifacts) throw new Error('Artifact ids cannot be looked up without the data plugin.')
    const version = find({ version_id: name }) ?? find({ artifact_id: name })
    // What looks like an id may be a name with no extension. A version with no snapshot exists while its file does.
    return version?.has_snapshot ? { version } : byName(version?.path ?? name)
  }
}
