import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { isFinished, type StoredCell } from 'labhost/plugins/kernel/contract'
import type { CellUse, Provenance, Span } from 'labhost/plugins/provenance/contract'
import { clip } from '#lib/wording'
import { type Call, HostError, messageOf } from '#sdk'
import type { Context } from '../context.ts'
import type { UnresolvedInput } from '../methods/lineage.ts'
import type { Ancestry } from '../store/catalog.ts'
import { nameOfFile } from '../store/names.ts'
import { type SteadyFile, withFile } from '../store/steady-file.ts'
import { withContent } from '../store/versions.ts'

type FileState = Pick<SteadyFile, 'path' | 'stamp'>
/** A point in one kernel's life. */
type Moment = Span & { generation: number; until: number }
type Distance = 'direct' | 'indirect'
/** A version's id, or why there is none. */
type Resolution = string | UnresolvedInput

/**
 * Works out, for one save, what a file was made from. Variables outlive cells and nothing shows which were used,
 * so all that the kernel had read or received by the time that it wrote the file counts as an input.
 */
export class Inference {
  readonly #context: Context
  readonly #call: Call
  readonly #provenance: Provenance
  readonly #resolutions = new Map<number, Resolution>()
  /** What this save may still spend. Inputs of inputs lead ever further back, so they are counted too. */
  readonly #left: { indirectInputs: number; snapshotBytes: number; checksumBytes: number }
  #files?: WorkspaceFiles

  constructor(context: Context, call: Call) {
    const { inferredInputs, inputSnapshotBytes, inputChecksumBytes } = context.options
    this.#context = context
    this.#call = call
    this.#provenance = context.needs.provenance
    this.#left = {
      indirectInputs: inferredInputs,
      snapshotBytes: inputSnapshotBytes,
      checksumBytes: inputChecksumBytes,
    }
  }

  /** Who made the file, and no more. */
  producer(file: FileState, declaredCell?: StoredCell): Ancestry {
    const found = declaredCell ?? this.#provenance.writeOf(this.#call, file)
    return {
      producing_cell_id: found?.cell_id ?? null,
      producer_inferred: found !== declaredCell,
      inputs: new Map(),
      inherited: [],
      unresolved_inputs: [],
    }
  }

  async ancestry(file: FileState, declaredCell?: StoredCell, distance: Distance = 'direct'): Promise<Ancestry> {
    const ancestry = this.producer(file, declaredCell)
    const moment = momentOf(this.#provenance.writeOf(this.#call, file), declaredCell)
    if (!moment) return ancestry
    const hasAllReads = await this.#addReads(ancestry, file, moment, distance)
    const hasAllReceipts = this.#addReceipts(ancestry, moment)
    if (!hasAllReads || !hasAllReceipts) {
      const message = `The kernel had more than ${this.#context.options.inferredInputs} inputs. The earliest are left out.`
      ancestry.unresolved_inputs.push({ path: null, reason: 'too_many', message })
    }
    return ancestry
  }

  async #addReads(ancestry: Ancestry, file: FileState, moment: Moment, distance: Distance): Promise<boolean> {
    const limit = this.#context.options.inferredInputs
    const latest = this.#provenance.reads(this.#call.session.id, moment, limit + 1)
    let isWhole = latest.length <= limit
    for (const read of latest.slice(0, limit).reverse()) {
      if (read.path === file.path && read.stamp === file.stamp && !this.#provenance.wasOverwrittenUnseen(read)) continue
      if (distance === 'indirect' && !this.#resolutions.has(read.id) && this.#left.indirectInputs-- <= 0) {
        isWhole = false
        continue
      }
      const resolution = this.#resolutions.get(read.id) ?? (await this.#resolve(read))
      this.#resolutions.set(read.id, resolution)
      if (typeof resolution === 'string') ancestry.inputs.set(resolution, read.is_certain ? 'read' : 'watched')
      else if (!ancestry.unresolved_inputs.some(({ path }) => path === read.path))
        ancestry.unresolved_inputs.push(resolution)
    }
    return isWhole
  }

  #addReceipts(ancestry: Ancestry, moment: Moment): boolean {
    const { catalog, options } = this.#context
    const latest = catalog.receiptsUntil(this.#call.session.id, moment, moment.until, options.inferredInputs + 1)
    for (const { id, retrieval, remote_job, version_ids } of latest.slice(0, options.inferredInputs).reverse()) {
      if (retrieval || remote_job) ancestry.inherited.push(id)
      for (const version of version_ids) if (!ancestry.inputs.has(version)) ancestry.inputs.set(version, 'received')
    }
    return latest.length <= options.inferredInputs
  }

  /** The version that holds exactly the bytes that were read. It is made now if the file still has them. */
  async #resolve(read: CellUse): Promise<Resolution> {
    const { catalog, needs } = this.#context
    const { path, stamp } = read
    if (stamp === null || this.#provenance.wasOverwrittenUnseen(read)) return changed(path)
    const known = catalog.find(this.#call.session.id, { path, stamp })
    if (known) return known.version_id
    this.#files ??= await needs.files.batch(this.#call)
    try {
      return await withFile(this.#files, this.#call, path, async (file) =>
        file.stamp === stamp ? this.#register(file) : changed(path),
      )
    } catch (error) {
      // A fault of the store is no reason to call an input unknown.
      if (!(error instanceof HostError) || error.code === 'unavailable' || this.#call.signal.aborted) throw error
      if (error.code === 'not_found' || error.code === 'conflict') return changed(path)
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
    return withContent(this.#context, this.#call, file.chunks(), keeping, async ({ checksum, commit }) => {
      const write = this.#provenance.writeOf(this.#call, file)
      const same = catalog.find(this.#call.session.id, { path, checksum })
      if (same && (!write || write.cell_id === same.producing_cell_id)) {
        catalog.restamp(same, stamp)
        return same.version_id
      }
      const ancestry = await this.ancestry(file, undefined, 'indirect')
      return (await commit({ filename: nameOfFile(path), path, stamp, ...ancestry })).version_id
    })
  }
}

/** When the file was written, or else when the cell that is said to have made it ended. */
function momentOf(write: CellUse | undefined, cell: StoredCell | undefined): Moment | undefined {
  if (write && (!cell || cell.cell_id === write.cell_id))
    return { frame_id: write.frame_id, generation: write.generation, until: write.at, before: write.id }
  if (!cell?.generation) return undefined
  const until = isFinished(cell.status) ? cell.updated_at : Date.now()
  return { frame_id: cell.frame_id, generation: cell.generation, until }
}

function changed(path: string): UnresolvedInput {
  const message = `"${clip(path, 300)}" has changed or gone since it was read, and the bytes that were read were not kept.`
  return { path, reason: 'changed', message }
}
