import { LRUCache } from 'lru-cache'
import { type Assessment, type Call, HostError, type Implementation, type PluginContext } from '#sdk'
import type { Context, needs } from './context.ts'
import type { artifactStore } from './contract.ts'
import { browseFrames } from './frames.ts'
import { viewImage } from './images.ts'
import { changesAmong } from './lineage/changes.ts'
import { Walker } from './lineage/walk.ts'
import { explain } from './lineage/why.ts'
import { listArtifacts, listProjectArtifacts } from './listing.ts'
import { materialise, planCopy } from './materialise.ts'
import type { Saved } from './methods/artifacts.ts'
import type { methods } from './methods/index.ts'
import type { Options } from './options.ts'
import { artifactStoreOf, noteReceipt, resolvePath, restore, saveWithProvenance } from './saving.ts'
import { asRecords, Queries } from './sql/queries.ts'
import { Catalog, noSuchVersion } from './store/catalog.ts'
import { KernelCopies } from './store/kernel-copies.ts'
import { snapshotOf } from './store/snapshots.ts'
import type { VersionRow } from './tables.ts'

type Activated = Implementation<typeof methods, { artifactStore: typeof artifactStore }>

export function activate(plugin: PluginContext<Options, typeof needs>): Activated {
  const catalog = new Catalog(plugin.db, plugin.secrets)
  const context: Context = { ...plugin, catalog }
  const { files } = plugin.needs
  const kernelCopies = new KernelCopies(context)
  const walker = new Walker(context)
  const queries = new Queries(context)
  const verified = new LRUCache<string, string>({ max: 256 })

  const withInputs = (version: VersionRow): Saved => ({ ...version, inputs: walker.inputs(version) })
  const assessRead = ({ path }: { path: string }, call: Call): Promise<Assessment> => files.assess(call, path, 'read')

  function versionOf({ session }: Call, artifact_id: string, version_id: string): VersionRow {
    catalog.artifact(session, artifact_id)
    return catalog.find(session.id, { artifact_id, version_id }) ?? noSuchVersion(version_id)
  }

  return {
    artifactStore: artifactStoreOf(context, kernelCopies),

    saveArtifact: {
      guard: assessRead,
      handle: (input, call) => saveWithProvenance(context, call, input, 'shared').then(withInputs),
    },
    provRecord: {
      guard: assessRead,
      handle: (input, call) => saveWithProvenance(context, call, input, 'none').then(withInputs),
    },
    provResolvePath: {
      guard: (input, call) => (kernelCopies.versionAt(call.session, input.path) ? undefined : assessRead(input, call)),
      handle: ({ path }, call) => kernelCopies.versionAt(call.session, path) ?? resolvePath(context, call, path),
    },
    materialiseArtifact: {
      guard: (input, call) => files.assess(call, planCopy(context, call, input).name, 'write'),
      handle: (input, call) => materialise(context, call, input).then(withInputs),
    },
    restoreArtifactVersion: ({ artifact_id, version_id }, call) =>
      restore(context, call, versionOf(call, artifact_id, version_id)).then(withInputs),

    artifacts: listArtifacts(context),
    projectArtifacts: listProjectArtifacts(context),
    getArtifactMetadata({ artifact_id, version_id }, call) {
      const artifact = catalog.artifact(call.session, artifact_id)
      return { artifact, version: version_id ? versionOf(call, artifact_id, version_id) : artifact }
    },
    listArtifactVersions({ artifact_id }, { session }) {
      catalog.artifact(session, artifact_id)
      const versions = catalog.list(session.id, { artifact_id })
      return { count: versions.length, versions }
    },
    artifactMarker: ({ version_id }, { session }) => `{{artifact:${catalog.version(session, version_id).version_id}}}`,
    async artifactPath({ version_id }, call) {
      const path = await kernelCopies.pathOf(call, catalog.version(call.session, version_id))
      noteReceipt(context, call, { version_ids: [version_id] })
      return path
    },
    async artifactRead({ version_id, offset, limit }, call) {
      const version = catalog.version(call.session, version_id)
      if (offset > version.size_bytes)
        throw new HostError(
          'invalid_input',
          `The offset is past the end of ${version_id}, which has ${version.size_bytes} bytes.`,
        )
      const end = Math.min(offset + limit, version.size_bytes)
      const page = await snapshotOf(call.session, version).readRange(offset, end - offset, verified, call.signal)
      noteReceipt(context, call, { version_ids: [version_id] })
      return { ...version, base64: page.toString('base64'), next_offset: end < version.size_bytes ? end : null }
    },
    viewImage: viewImage(context, kernelCopies),

    lineage: ({ version_id }, call) => walker.lineage(call, version_id),
    why: { guard: assessRead, handle: ({ path }, call) => explain(context, call, path) },
    async lineageChanges({ version_id }, call) {
      const inputs = walker.inputs(catalog.version(call.session, version_id)).map((input) => input.version_id)
      return { changes: await changesAmong(context, call, [version_id, ...inputs]) }
    },
    lineageGraph: ({ version_id, ...bounds }, { session }) => walker.graph(session, version_id, bounds),

    async query({ df, ...query }, call) {
      const found = await queries.run(call, query)
      return df ? found : asRecords(found)
    },
    querySchema: () => queries.schema(),
    frames: browseFrames(context, queries),
  }
}
