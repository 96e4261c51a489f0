import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import type { Context } from './context.ts'
import { type ArtifactStore, RemoteJob, Retrieval, type SaveDetails } from './contract.ts'
import { InputFinder } from './lineage/inputs.ts'
import type { Basis } from './methods/lineage.ts'
import { cellOf, type Description, type ReceiptDetails } from './store/catalog.ts'
import type { KernelCopies } from './store/kernel-copies.ts'
import { artifactName, nameOfFile } from './store/names.ts'
import { snapshotOf } from './store/snapshots.ts'
import { withFile } from './store/steady-file.ts'
import { type Keeping, withContent } from './store/versions.ts'
import type { VersionRow } from './tables.ts'

interface FileRequest extends Partial<SaveDetails> {
  path: string
  producing_cell_id?: string
  priority?: number
  infer_inputs?: boolean
}

/** Saves a file that a user made, finding out for itself what made it. */
export async function saveWithProvenance(
  context: Context,
  call: Call,
  { path, producing_cell_id, infer_inputs = true, ...details }: FileRequest,
  keeping: Keeping,
): Promise<VersionRow> {
  const { files, kernels } = context.needs
  const { filename, inputs, ...described } = declared(context, call, details)
  const cell = producing_cell_id === undefined ? undefined : kernels.cell(call.session.id, producing_cell_id)
  if (producing_cell_id !== undefined && !cell)
    throw new HostError(
      'not_found',
      `This session has no cell "${clip(producing_cell_id, 100)}". List them with kernel.cells.`,
    )
  await kernels.collectReport(call)
  const finder = new InputFinder(context, call)

  const saved = await withFile(files, call, path, (file) =>
    withContent(context, call, file, keeping, async ({ commit }) => {
      const ancestry = infer_inputs ? await finder.ancestry(file, cell) : finder.producer(file, cell)
      return commit({
        ...described,
        ...ancestry,
        filename: filename ?? nameOfFile(file.path),
        path: file.path,
        stamp: file.stamp,
        priority: details.priority,
        inputs: new Map([...ancestry.inputs, ...inputs]),
      })
    }),
  )
  const [first, ...others] = saved.unresolved_inputs
  const more = others.length > 0 ? ` See unresolved_inputs for ${others.length} more.` : ''
  if (first) call.notice('lineage_incomplete', `The lineage of "${saved.filename}" has a gap. ${first.message}${more}`)
  return saved
}

/** Saves a file that the host itself has just written. */
export function saveFile(
  context: Context,
  call: Call,
  given: string,
  { checksum, filename, ...described }: Partial<Description> & { checksum?: string },
  keeping: Keeping,
): Promise<VersionRow> {
  return withFile(context.needs.files, call, given, (file) =>
    withContent(context, call, file, keeping, (content) => {
      const { path, stamp } = file
      if (checksum && checksum !== content.checksum)
        throw new HostError('conflict', `"${clip(path, 300)}" was changed before it could be saved. Try again.`)
      const identity = { filename: filename ?? nameOfFile(path), path, stamp }
      return content.commit({ ...described, ...identity, producing_cell_id: cellOf(call) })
    }),
  )
}

export async function restore(context: Context, call: Call, old: VersionRow): Promise<VersionRow> {
  await snapshotOf(call.session, old).verify(call.signal)
  const { filename, content_type, priority, source, size_bytes, checksum, origin, is_inferred } = old
  const inputs = new Map<string, Basis>([[old.version_id, 'restored']])
  const description = {
    filename,
    content_type,
    priority,
    source,
    inputs,
    origin,
    is_inferred,
    producing_cell_id: cellOf(call),
  }
  return context.catalog.add(call, description, { size_bytes, checksum, has_snapshot: true })
}

export async function resolvePath({ catalog, needs }: Context, call: Call, given: string): Promise<string | null> {
  const found = withFile(needs.files, call, given, async ({ path, stamp, size, digest }) => {
    const alike = catalog.list(call.session.id, { path }).filter(({ size_bytes }) => size_bytes === size)
    if (alike.length === 0) return undefined
    const unchanged = alike.findLast((version) => version.stamp === stamp)
    const checksum = unchanged?.checksum ?? (await digest()).sha256
    return alike.findLast((version) => version.checksum === checksum)
  })
  return (await found.catch(nullIf('not_found')))?.version_id ?? null
}

/** Notes what the calling cell's kernel has been given. */
export function noteReceipt({ catalog, needs }: Context, call: Call, details: ReceiptDetails): void {
  for (const id of details.version_ids ?? []) catalog.version(call.session, id)
  const { generation } = call.caller
  if (generation !== undefined) needs.provenance.recordReceipt(call, catalog.addReceipt(call, details, generation))
}

export function artifactStoreOf(context: Context, kernelCopies: KernelCopies): ArtifactStore {
  const { catalog } = context
  return {
    async save(call, content, details) {
      const description = {
        ...declared(context, call, details),
        filename: artifactName(details.filename),
        path: details.path,
        producing_cell_id: cellOf(call),
      }
      const chunks = content instanceof Uint8Array ? [content] : content
      return withContent(context, call, chunks, 'shared', ({ commit }) => commit(description))
    },
    saveFile: async (call, path, details = {}) =>
      saveFile(context, call, path, { ...declared(context, call, details), checksum: details.checksum }, 'shared'),
    find: (session, filter) => catalog.find(session.id, filter),
    list: (session, filter) => catalog.list(session.id, filter),
    copiedTo: (session, path) => kernelCopies.versionAt(session, path),
    async *open(session, versionId) {
      yield* snapshotOf(session, catalog.version(session, versionId)).stream()
    },
    recordRetrieval: (call, retrieval, versionId) =>
      noteReceipt(context, call, { retrieval: Retrieval.parse(retrieval), version_ids: versionId ? [versionId] : [] }),
    recordRemoteJob: (call, job, version_ids = []) =>
      noteReceipt(context, call, { remote_job: RemoteJob.parse(job), version_ids }),
  }
}

/** What the caller says of a version, checked before anything is written. */
function declared(
  { catalog }: Context,
  call: Call,
  { filename, content_type, source, input_version_ids = [], retrieval, remote_job }: Partial<SaveDetails>,
): Partial<Description> & { inputs: Map<string, Basis> } {
  const receipt = {
    retrieval: retrieval && Retrieval.parse(retrieval),
    remote_job: remote_job && RemoteJob.parse(remote_job),
  }
  return {
    filename: filename && artifactName(filename),
    content_type,
    source,
    inputs: new Map(input_version_ids.map((id) => [catalog.version(call.session, id).version_id, 'declared'])),
    receipt: (retrieval ?? remote_job) && receipt,
  }
}
