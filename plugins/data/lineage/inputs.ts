import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import type { StoredCell } from 'labhost/plugins/kernel/contract'
import type { CellUse, Origin, Tracer } from 'labhost/plugins/provenance/contract'
import { clip } from '#lib/wording'
import { type Call, HostError, messageOf } from '#sdk'
import type { Context } from '../context.ts'
import type { UnresolvedInput } from '../methods/lineage.ts'
import type { Ancestry } from '../store/catalog.ts'
import { nameOfFile } from '../store/names.ts'
import { type SteadyFile, withFile } from '../store/steady-file.ts'
import { withContent } from '../store/versions.ts'
import { Project } from './project.ts'

type FileState = Pick<SteadyFile, 'path' | 'stamp'>
/** A version's id, or why there is none. */
type Resolution = string | UnresolvedInput

/** Finds, for one save, the files that a file was made from, and gives each a version. */
export class InputFinder {
  readonly #context: Context
  readonly #call: Call
  readonly #project: Project
  readonly #tracer: Tracer
  readonly #resolutions = new Map<string, Resolution>()
  /** What this save may still spend. Inputs of inputs lead ever further back, so they are counted too. */
  readonly #left: { inputs: number; snapshotBytes: number; checksumBytes: number }
  #files?: WorkspaceFiles

  constructor(context: Context, call: Call) {
    const { inferredInputs, inputSnapshotBytes, inputChecksumBytes } = context.options
    this.#context = context
    this.#call = call
    this.#project = new Project(context, call)
    this.#tracer = this.#project.tracer
    this.#left = { inputs: inferredInputs, snapshotBytes: inputSnapshotBytes, checksumBytes: inputChecksumBytes }
  }

  /** Who made the file, and no more. */
  producer(file: FileState, declaredCell?: StoredCell): Ancestry {
    const found = declaredCell ?? this.#tracer.writerOf(file)
    return {
      producing_cell_id: found?.cell_id ?? null,
      producer_inferred: found !== declaredCell,
      origin: null,
      inputs: new Map(),
      inherited: [],
      unresolved_inputs: [],
    }
  }

  async ancestry(file: FileState, declaredCell?: StoredCell): Promise<Ancestry> {
    const ancestry = { ...this.producer(file, declaredCell), origin: this.#originOf(file, declaredCell) }
    const seen = new Set<string>()
    const waiting = ancestry.origin ? [ancestry.origin] : []
    for (const origin of waiting) {
      const { reads, steps } = this.#tracer.sliceOf(origin, seen)
      for (const read of reads) {
        const writer = this.#tracer.writerOf(read, read)
        if (this.#tracer.isOwnWork(read, writer) || (!writer && isSame(read, file))) continue
        const resolution = await this.#resolveOnce(read, writer)
        if (typeof resolution === 'string') ancestry.inputs.set(resolution, read.is_certain ? 'read' : 'watched')
        // The steps that made it can make it again, so its own inputs take its place.
        else if (writer && resolution.reason === 'changed') waiting.push(writer)
        else if (!ancestry.unresolved_inputs.some(({ path }) => path === resolution.path))
          ancestry.unresolved_inputs.push(resolution)
      }
      for (const { id, session_id, retrieval, remote_job, version_ids } of this.#project.receiptsOf(steps)) {
        if ((retrieval || remote_job) && !ancestry.inherited.includes(id)) ancestry.inherited.push(id)
        for (const version of session_id === this.#call.session.id ? version_ids : [])
          if (!ancestry.inputs.has(version)) ancestry.inputs.set(version, 'received')
      }
    }
    return ancestry
  }

  /** The write that left the file, or else all the steps of the cell that is said to have made it. */
  #originOf(file: FileState, cell: StoredCell | undefined): Origin | null {
    const write = this.#tracer.writerOf(file)
    if (!cell || write?.cell_id === cell.cell_id) return write ?? null
    return this.#context.needs.provenance
      .steps(cell.frame_id, cell.cell_id)
      .map(({ frame_id, id }) => ({ frame_id, id }))
  }

  async #resolveOnce(read: CellUse, writer: CellUse | undefined): Promise<Resolution> {
    const key = `${read.stamp} ${writer?.id} ${read.path}`
    const known = this.#resolutions.get(key)
    if (known) return known
    if (this.#left.inputs-- <= 0) {
      const message = `There were more than ${this.#context.options.inferredInputs} inputs. why(path) lists them all.`
      return { path: null, reason: 'too_many', message }
    }
    // Should its own making lead back to it.
    this.#resolutions.set(key, changed(read.path))
    const resolution = await this.#resolve(read, writer)
    this.#resolutions.set(key, resolution)
    return resolution
  }

  /** The version that holds exactly the bytes that were read. It is made now if those can still be had. */
  async #resolve(read: CellUse, writer: CellUse | undefined): Promise<Resolution> {
    const { catalog, needs } = this.#context
    const [path, { stamp }] = [this.#project.pathOf(read), read]
    if (stamp === null || needs.provenance.wasOverwrittenUnseen(read)) return changed(path)
    const known = catalog.find(this.#call.session.id, { path, stamp })
    if (known) return known.version_id

    this.#files ??= await needs.files.batch(this.#call)
    try {
      const register = async (file: SteadyFile) => (file.stamp === stamp ? this.#register(file) : undefined)
      const found = await withFile(this.#files, this.#call, path, register).catch(ifChanged)
      return found ?? (writer ? changed(path) : await this.#registerKept(read, { path, stamp }))
    } catch (error) {
      // A fault of the store is no reason to call an input unknown.
      if (!(error instanceof HostError) || error.code === 'unavailable' || this.#call.signal.aborted) throw error
      return { path, reason: 'unreadable', message: messageOf(error) }
    }
  }

  async #register(file: SteadyFile): Promise<Resolution> {
    const { catalog } = this.#context
    const { path, stamp, size } = file
    if (size > this.#left.checksumBytes) {
      const message = `"${clip(path, 300)}" was read, and is too large to hash unasked. prov_record records it.`
      return { path, reason: 'too_large', message }
    }
    const keeping = size > this.#left.snapshotBytes ? 'none' : 'shared'
    this.#left.checksumBytes -= size
    if (keeping === 'shared') this.#left.snapshotBytes -= size

    return withContent(this.#context, this.#call, file, keeping, async ({ checksum, commit }) => {
      const write = this.#tracer.writerOf(file)
      const same = catalog.find(this.#call.session.id, { path, checksum })
      if (same && (!write || write.cell_id === same.producing_cell_id)) {
        catalog.restamp(same, stamp)
        return same.version_id
      }
      return (await commit({ filename: nameOfFile(path), path, stamp, ...(await this.ancestry(file)) })).version_id
    })
  }

  /** An input that has been overwritten since, from the tape's copy. */
  async #registerKept(read: CellUse, { path, stamp }: FileState): Promise<Resolution> {
    const { catalog } = this.#context
    const { id } = this.#call.session
    const kept = await this.#project.keptInput(read)
    if (!kept) return changed(path)
    const same = catalog.find(id, { path, checksum: kept.sha256 })
    if (same) return same.version_id
    // Old bytes must not become the newest version of an artifact that the session has.
    const name = nameOfFile(path)
    const filename = catalog.find(id, { filename: name }) ? `overwritten/${name}` : name
    return withContent(this.#context, this.#call, kept.open(), 'shared', async ({ commit }) => {
      return (await commit({ filename, path, stamp })).version_id
    })
  }
}

function isSame(read: CellUse, file: FileState): boolean {
  return read.path === file.path && read.stamp === file.stamp
}

function ifChanged(error: unknown): undefined {
  if (!(error instanceof HostError) || !['not_found', 'conflict'].includes(error.code)) throw error
}

function changed(path: string): UnresolvedInput {
  const message = `"${clip(path, 300)}" has changed or gone since it was read, and the bytes that were read were not kept.`
  return { path, reason: 'changed', message }
}
