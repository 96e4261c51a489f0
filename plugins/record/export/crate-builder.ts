import type { Version } from 'labhost/plugins/data/contract'
import type { OpenFile, WorkspaceFiles } from 'labhost/plugins/files/contract'
import type { CellUse } from 'labhost/plugins/provenance/contract'
import mime from 'mime'
import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'
import { type Artifact, formatVersion, type Input, type Manifest, type TapeEntry, tapeEntryName } from '../format.ts'
import { isExecutable, openAsRead } from '../inputs.ts'
import type { Context } from '../needs.ts'
import { allOf, entryAt } from '../store.ts'
import type { CrateFiles, Source } from './crate-files.ts'
import type { History } from './history.ts'

/** Works out what a replay needs, and loads it. */
export class CrateBuilder {
  readonly #context: Context
  readonly #call: Call
  readonly #history: History
  readonly #crateFiles: CrateFiles
  #files?: Promise<WorkspaceFiles>

  constructor(context: Context, call: Call, history: History, crateFiles: CrateFiles) {
    this.#context = context
    this.#call = call
    this.#history = history
    this.#crateFiles = crateFiles
  }

  async manifest(callIds: number[]): Promise<Manifest> {
    const { db, needs } = this.#context
    const { session } = this.#call
    const versions = needs.artifacts?.list(session) ?? []
    const inputs = await this.#inputs()
    for (const version of versions) await this.#loadVersion(version)
    const callers = new Map<string, TapeEntry['caller']>()
    for (const id of callIds) {
      const entry = entryAt<'call'>(db, id)
      for (const versionId of entry.version_ids) callers.set(versionId, entry.caller)
      await this.#loadMadeBy(entry)
    }
    const artifacts = this.#describe(versions, callers)

    const settings = allOf(db, session, 'setting')
    const mounts = new Map(settings.flatMap(({ mounts }) => mounts).map((mount) => [mount.given, mount]))
    const last = settings.at(-1)
    const { id, name, mode, workspace } = session
    return this.#history.masked({
      format: formatVersion,
      session: { id, name, mode, workspace, mounts: [...mounts.values()] },
      environment: last ? { python: last.python, packages: last.packages } : null,
      folders: allOf(db, session, 'folder'),
      inputs: [...this.#savedUnread(versions, artifacts, inputs), ...inputs],
      artifacts,
      tape: callIds.map((_, index) => tapeEntryName(index)),
      gaps: [...this.#history.gaps],
    })
  }

  async #inputs(): Promise<Input[]> {
    const { db, needs } = this.#context
    const { session } = this.#call
    const copies = new Map(allOf(db, session, 'input').map((copy) => [`${copy.stamp} ${copy.path}`, copy]))
    const reads = needs.provenance.reads(session.id, { frame_id: session.id })
    const inputs = new Map<string, Input | undefined>()
    for (const read of reads.reverse()) {
      const key = `${read.stamp} ${read.path}`
      if (inputs.has(key) || needs.provenance.isMadeByCells(read)) continue
      inputs.set(key, await this.#loadInput(read, copies.get(key)))
    }
    return [...inputs.values()].filter((input) => input !== undefined)
  }

  async #loadInput(read: CellUse, copy?: Pick<Input, 'sha256' | 'executable'>): Promise<Input | undefined> {
    const { path, cell_id } = read
    let { executable = false } = copy ?? {}
    const asItWas = this.#inWorkspace(async (files) => {
      const file = await openAsRead(files, this.#call, read)
      executable = isExecutable(file)
      return file
    })
    const file = await this.#crateFiles.add({
      description: `The input "${clip(path, 300)}"`,
      folder: 'inputs',
      name: path,
      sha256: copy?.sha256,
      source: asItWas,
    })
    return file && { cell_id, path, sha256: file.sha256, bytes: file.bytes, executable }
  }

  async #loadVersion(version: Version): Promise<void> {
    const { version_id, filename, number, content_type, checksum, size_bytes, path, has_snapshot } = version
    const { artifacts } = this.#context.needs
    if (!artifacts) return
    const snapshot = { open: () => artifacts.open(this.#call.session, version_id) }
    await this.#crateFiles.add({
      description: `Version ${number} of the artifact "${clip(filename, 300)}"`,
      folder: 'artifacts',
      name: filename,
      contentType: content_type,
      sha256: checksum,
      bytes: size_bytes,
      source: has_snapshot || !path ? snapshot : this.#atPath(path),
    })
  }

  async #loadMadeBy({ method, files, responses }: TapeEntry): Promise<void> {
    for (const { path, sha256, bytes } of files) {
      const description = `The file "${clip(path, 300)}", from ${method},`
      await this.#crateFiles.add({
        description,
        folder: 'files',
        name: path,
        sha256,
        bytes,
        source: this.#atPath(path),
      })
    }
    for (const { url, sha256, bytes, content_type: contentType } of responses) {
      if (!sha256) continue
      const description = `The response from ${clip(url, 300)}`
      const name = `body.${mime.getExtension(contentType ?? '') ?? 'bin'}`
      await this.#crateFiles.add({ description, folder: 'responses', name, contentType, sha256, bytes })
    }
  }

  #describe(versions: Version[], callers: Map<string, TapeEntry['caller']>): Artifact[] {
    const { id } = this.#call.session
    const cells = this.#history.cellsOf(id)
    const frames = new Map(this.#context.needs.kernels.outline(id).map((cell) => [cell.cell_id, cell.frame_id]))
    const finished = new Set(cells.map(({ cell_id }) => cell_id))

    function originOf({ version_id, producing_cell_id: producer, frame_id }: Version): Artifact['origin'] {
      const caller = callers.get(version_id)
      if (caller === 'outside') return 'given'
      if (producer && finished.has(producer)) return caller ? 'call' : 'cell'
      return (frames.get(producer ?? '') ?? frame_id) === id ? 'given' : 'agent'
    }
    return versions.map((version) => {
      const { version_id, artifact_id, filename, content_type, path, source, created_at } = version
      const cell_id = cells.findLast(({ began_at }) => began_at < created_at)?.cell_id ?? null
      const content = { sha256: version.checksum, bytes: version.size_bytes }
      return {
        version_id,
        artifact_id,
        filename,
        content_type,
        path,
        ...content,
        source,
        origin: originOf(version),
        cell_id,
      }
    })
  }

  /** A cell can save a file that it neither made nor opened. */
  #savedUnread(versions: Version[], artifacts: Artifact[], inputs: Input[]): Input[] {
    const { id } = this.#call.session
    const ends = new Map(this.#history.cellsOf(id).map(({ cell_id, updated_at }) => [cell_id, updated_at]))
    const read = new Set(inputs.map(({ path, sha256 }) => `${sha256} ${path}`))
    return artifacts.flatMap(({ origin, path, sha256, bytes, cell_id }, index) => {
      if (!path || !cell_id || origin === 'cell' || origin === 'call' || read.has(`${sha256} ${path}`)) return []
      const version = versions[index]
      const isSavedByCell = version?.frame_id === id && version.created_at <= (ends.get(cell_id) ?? 0)
      return isSavedByCell ? { cell_id, path, sha256, bytes, executable: false } : []
    })
  }

  #atPath(path: string): Source {
    return this.#inWorkspace((files) => files.open(this.#call, path, { isInput: false }))
  }

  #inWorkspace(find: (files: WorkspaceFiles) => Promise<OpenFile>): Source {
    const batch = (): Promise<WorkspaceFiles> => {
      this.#files ??= this.#context.needs.files?.batch(this.#call)
      return this.#files ?? Promise.reject(new HostError('unavailable', 'The files plugin is not loaded.'))
    }
    async function* open(): AsyncIterable<Uint8Array> {
      yield* (await find(await batch())).handle.createReadStream()
    }
    return { open }
  }
}
