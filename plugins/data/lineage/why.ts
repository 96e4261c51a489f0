import {
  type CellUse,
  inferredGap,
  type Origin,
  stampIn,
  type Trace,
  type TracedRead,
} from 'labhost/plugins/provenance/contract'
import { clip } from '#lib/wording'
import type { Call } from '#sdk'
import type { Context } from '../context.ts'
import type { Making, Why } from '../methods/lineage.ts'
import { withFile } from '../store/steady-file.ts'
import type { Receipt, VersionRow } from '../tables.ts'
import { checksumNow } from './changes.ts'
import { Project } from './project.ts'

const nothing: Trace = { statements: [], script: '', reads: [], steps: [], gaps: [] }
const noCell = 'No cell wrote these bytes, so how they were made is not recorded.'

/** The steps that made a version, and what came to them from outside. */
export function makingOf(context: Context, call: Call, version: VersionRow): Making {
  const project = new Project(context, call)
  const origin =
    version.origin ??
    (version.producing_cell_id && version.path ? project.tracer.writerOf({ ...version, path: version.path }) : null)
  const trace = origin && !version.is_inferred ? project.tracer.trace(origin, version.path) : nothing
  const cited = context.catalog.citedBy(version.version_id)
  const isFromOutside = cited.some(({ inferred }) => !inferred)
  const own = version.is_inferred ? [inferredGap] : origin || isFromOutside ? [] : [noCell]
  const unresolved = version.unresolved_inputs.map(({ message }) => message)
  return summarise(trace, [...cited, ...receiptsIn(context, project, trace)], [...own, ...unresolved])
}

/** From the log alone, so it saves nothing, and holds for a file that was never saved. */
export async function explain(context: Context, call: Call, given: string): Promise<Why> {
  const { catalog, needs } = context
  await needs.kernels.collectReport(call)
  const project = new Project(context, call)
  const { path, stamp } = await withFile(needs.files, call, given, async (file) => file)
  const current = project.tracer.writerOf({ path, stamp })
  const write = current ?? project.tracer.lastWrite(project.neighbours(), path)
  const trace = write ? project.tracer.trace(write satisfies Origin, path) : nothing
  const version = [call.session.id, ...project.neighbours()].flatMap((id) => catalog.find(id, { path, stamp }) ?? [])[0]

  const inputs: Why['inputs'] = []
  for (const read of trace.reads) inputs.push(await describeRead(context, call, project, read, trace))
  const receipts = [...(version ? catalog.citedBy(version.version_id) : []), ...receiptsIn(context, project, trace)]
  for (const { session_id, version_ids } of receipts)
    for (const version_id of version_ids) {
      const received = catalog.find(session_id, { version_id })
      if (
        !received ||
        inputs.some(({ checksum, filename }) => checksum === received.checksum && filename === received.filename)
      )
        continue
      const { filename, checksum } = received
      const facts = { checksum, changed: false, producing_cell_id: null, input_of: null, basis: 'received' as const }
      inputs.push({ filename, version_id: session_id === call.session.id ? version_id : null, ...facts })
    }

  const isFromOutside = receipts.some(({ inferred }) => !inferred)
  const edited = `"${clip(path, 300)}" has changed since ${write?.cell_id} wrote it. This is how it was made then.`
  const own = current || isFromOutside ? [] : [write ? edited : noCell]
  return {
    filename: path,
    version_id: version?.session_id === call.session.id ? version.version_id : null,
    changed: write !== undefined && !current && !isFromOutside,
    session_id: write?.session_id ?? null,
    producing_cell_id: write?.cell_id ?? null,
    code: (write && needs.kernels.cell(write.session_id, write.cell_id)?.code) ?? null,
    inputs,
    ...summarise(trace, receipts, own),
  }
}

async function describeRead(
  context: Context,
  call: Call,
  project: Project,
  read: TracedRead,
  trace: Trace,
): Promise<Why['inputs'][number]> {
  const filename = project.pathOf(read)
  const version = versionOf(context, read)
  const checksum = version?.checksum ?? (await project.keptInput(read))?.sha256 ?? null
  const isSameStamp = (await stampIn(context.host, call.session, filename)) === read.stamp
  return {
    filename,
    version_id: version?.session_id === call.session.id ? version.version_id : null,
    checksum,
    // A file that was only touched, or written again with the same bytes, has not changed.
    changed: !isSameStamp && (checksum === null || (await checksumNow(context, call, filename)) !== checksum),
    producing_cell_id: read.writer?.cell_id ?? null,
    input_of: read.feeds ? trace.reads.indexOf(read.feeds) : null,
    basis: read.is_certain ? 'read' : 'watched',
  }
}

function versionOf({ catalog }: Context, { session_id, path, stamp }: CellUse): VersionRow | undefined {
  return stamp === null ? undefined : catalog.find(session_id, { path, stamp })
}

/** Those that the steps were given, and those that gave the files which they read. */
function receiptsIn(context: Context, project: Project, { steps, reads }: Trace): (Receipt & { inferred: boolean })[] {
  const versions = reads.flatMap((read) => (read.writer ? [] : (versionOf(context, read) ?? [])))
  const ofFiles = versions.flatMap(({ version_id }) => context.catalog.citedBy(version_id))
  return [...project.receiptsOf(steps), ...ofFiles].map((receipt) => ({ ...receipt, inferred: true }))
}

function summarise(trace: Trace, receipts: (Receipt & { inferred: boolean })[], ownGaps: string[]): Making {
  const once = <Value>(items: (Value & { inferred: boolean })[]) => {
    const keyOf = ({ inferred: _, ...rest }: { inferred: boolean }) => JSON.stringify(rest)
    return [...new Map(items.toReversed().map((item) => [keyOf(item), item])).values()].reverse()
  }
  const calls = trace.steps.toSorted((a, b) => a.position - b.position).flatMap((step) => step.calls)
  const gaps = [...ownGaps, ...trace.gaps]
  return {
    retrievals: once(
      receipts.flatMap(({ retrieval, cell_id, inferred }) => (retrieval ? { ...retrieval, cell_id, inferred } : [])),
    ),
    remote_jobs: once(
      receipts.flatMap(({ remote_job: job, cell_id, inferred }) => (job ? { ...job, cell_id, inferred } : [])),
    ),
    calls: [...new Set(calls)],
    steps: trace.statements,
    script: trace.script,
    complete: gaps.length === 0,
    gaps,
  }
}
