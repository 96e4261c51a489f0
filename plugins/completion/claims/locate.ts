import { basename, relative, resolve } from 'node:path'
import type { ArtifactStore, StoredVersion, VersionFilter } from 'labhost/plugins/data/contract'
import type { Walk, WorkspaceFile, WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type Call, HostError } from '#sdk'

/** What a claim names now: a file, all that a folder holds, or a version. `absence` words it for a rejection. */
export type Located = { files: WorkspaceFile[] } | { version: StoredVersion } | { absence: string }

export class Locator {
  readonly #call: Call
  readonly #files: WorkspaceFiles
  readonly #artifacts: ArtifactStore | null
  #walk?: Walk

  constructor(call: Call, files: WorkspaceFiles, artifacts: ArtifactStore | null) {
    this.#call = call
    this.#files = files
    this.#artifacts = artifacts
  }

  /** A file comes before an artifact of its name, since the file is what a reader will open. */
  async byName(name: string): Promise<Located> {
    const onDisk = await this.#onDisk(name)
    if ('files' in onDisk) return onDisk
    const { session } = this.#call
    const path = this.#inWorkspace(name)
    const version_id = this.#artifacts?.copiedTo(session, resolve(session.workspace, name))
    const filters = version_id ? [{ version_id }] : [{ filename: name }, { filename: path }, { path }, { path: name }]
    const version = filters.map((filter) => this.#artifacts?.find(session, filter)).find((found) => found?.has_snapshot)
    return version ? { version } : onDisk
  }

  /** What looks like an id may be a name with no extension. */
  async byId(id: string): Promise<Located> {
    const find = (filter: VersionFilter): StoredVersion | undefined => this.#artifacts?.find(this.#call.session, filter)
    const version = find({ version_id: id }) ?? find({ artifact_id: id })
    if (version?.has_snapshot) return { version }
    // If only its checksum was kept, it exists as long as its file does.
    return this.byName(version?.path ?? id)
  }

  async #onDisk(name: string): Promise<Located> {
    try {
      const { handle, ...file } = await this.#files.open(this.#call, name, { isInput: false })
      await handle.close()
      return { files: [file] }
    } catch (error) {
      if (!(error instanceof HostError)) throw error
      if (error.code === 'not_found') return { absence: `"${name}"` }
      const files = error.code === 'invalid_input' ? await this.#inFolder(name) : []
      if (files.length > 0) return { files }
      if (error.code === 'invalid_input' || error.code === 'denied') return { absence: `"${name}" (${error.message})` }
      throw error
    }
  }

  /** Files such as `.gitkeep` are no results. */
  async #inFolder(folder: string): Promise<WorkspaceFile[]> {
    this.#walk ??= await this.#files.walk(this.#call)
    const prefix = this.#inWorkspace(folder)
    return this.#walk.files.filter(
      ({ path }) => (prefix === '' || path.startsWith(`${prefix}/`)) && !basename(path).startsWith('.'),
    )
  }

  #inWorkspace(path: string): string {
    const { workspace } = this.#call.session
    return relative(workspace, resolve(workspace, path))
  }
}
