import type { Cell } from 'labhost/plugins/kernel/contract'
import { week } from '#lib/quantities'
import { clip } from '#lib/wording'
import { type Call, defineMethod, definePlugin, HostError, type Plugin, tape, z } from '#sdk'
import { tapeReader } from '../contract.ts'
import type { RecordedCell } from './crate.ts'
import { explainer } from './difference.ts'
import { Files } from './files.ts'
import { Kernels } from './kernels.ts'
import { partingOf } from './parting.ts'
import { type Needs, needs, type ReplayPlan } from './plan.ts'
import { firstDifferingLine, printedIn } from './printed.ts'
import { type CellReport, type Findings, hasFailed, type Report, resultsIn, verdictOn } from './report.ts'
import { compareSubmissions } from './submission.ts'

export const play = defineMethod({
  name: 'replay_crate',
  summary: "Run a crate's cells, and compare what they make.",
  output: z.custom<Report>(),
  policy: { effect: 'write', default: 'allow' },
  timeout: null,
})

const missingPackage = /^(ModuleNotFound|Import)Error|^RError: .*there is no package called|^HostError: .*IRkernel/s

/** The plugin that takes the recorder's place in a replay's own host. */
export function player(plan: ReplayPlan): Plugin {
  return definePlugin({
    id: 'replay',
    apiVersion: 1,
    methods: { play },
    needs,
    provides: { tape, tapeReader },
    activate: ({ needs }) => ({
      tape: { take: (taped, run) => plan.playback.answer(taped, run, needs.files) },
      tapeReader: {
        inputs: () => () => undefined,
        ownCellId: (id) => plan.playback.ids.toReplayed(id),
        answers: (_, cellIds) => plan.playback.answersGiven(cellIds),
      },
      play(_, call) {
        if (call.caller.generation !== undefined) throw new HostError('denied', 'A cell cannot start a replay.')
        return playAll(plan, needs, call)
      },
    }),
  })
}

async function playAll(plan: ReplayPlan, needs: Needs, call: Call): Promise<Report> {
  const { crate, playback, data } = plan
  const { manifest } = crate
  const sandbox = await needs.kernels.sandbox(call.session)
  if (!sandbox.kind && sandbox.mode !== 'required') await plan.withoutSandbox(sandbox.reason ?? '')
  const leftOut = manifest.left_out
    .slice(0, 10)
    .map(({ path }) => `The file "${clip(path, 300)}", which the export left out.`)
  for (const line of [...data.missing, ...leftOut]) plan.onMissing?.(line)
  const hasData = data.missing.length === 0
  const [kernels, files] = [new Kernels(plan, needs, call), new Files(plan, needs, call)]
  await kernels.prepare(hasData)

  const nothing = { files: [], artifacts: [], submission: null, cells: [], drift: [] }
  const found = hasData
    ? await compare(plan, needs, call, files, await runAll(plan, needs, call, kernels, files))
    : nothing
  const cannotImport = (cell: CellReport): boolean =>
    kernels.lacksPackages && hasFailed(cell) && missingPackage.test(cell.error ?? '')
  const lacking = [...manifest.left_out, ...found.cells.filter(cannotImport)].map(({ cell_id }) => cell_id)
  if (manifest.locks.length === 0) playback.notes.add('The crate has no package versions to compare.')
  // Nearly any two machines differ so, and it seldom matters. So it is told only beside a result that differs.
  if (kernels.processor.size > 0 && resultsIn(found).some(({ status }) => status === 'different'))
    playback.notes.add(clip(`Linear algebra may round differently here. ${[...kernels.processor].join(' ')}`, 2000))
  return {
    status: hasData ? verdictOn(found, new Set([...lacking, ...kernels.withoutProgram])) : 'unchecked',
    session: manifest.session.id,
    sandboxed: sandbox.kind !== null,
    ...found,
    parting: partingOf(plan, needs, call, found, files.differedMeanwhile),
    missing: [...data.missing, ...leftOut, ...kernels.missing],
    packages: [...kernels.packages.values()],
    notes: [...manifest.gaps.map((gap) => `At the export: ${gap}`), ...playback.notes],
  }
}

async function runAll(
  plan: ReplayPlan,
  needs: Needs,
  call: Call,
  kernels: Kernels,
  files: Files,
): Promise<CellReport[]> {
  const { crate, playback } = plan
  const { versions } = playback
  versions.store = needs.artifacts
  await versions.beforeCell(call, null)
  await versions.afterCell(call)
  const cells: CellReport[] = []
  for (const [index, cell] of crate.cells.entries()) {
    call.signal.throwIfAborted()
    const hadBegun = cell.generation !== null
    if (hadBegun) await kernels.beforeCell(cell)
    await files.beforeCell(cell.id)
    await versions.beforeCell(call, cell.id)
    const ran = hadBegun ? await runCell(plan, call, cell, index + 1) : undefined
    await versions.afterCell(call)
    await files.afterCell(cell.id, ran)
    const report = reportOn(plan, cell, index + 1, ran)
    cells.push(report)
    plan.onCell?.(report, crate.cells.length)
  }
  return cells
}

async function compare(
  plan: ReplayPlan,
  needs: Needs,
  call: Call,
  files: Files,
  cells: CellReport[],
): Promise<Findings> {
  const { crate, playback, folders } = plan
  const { versions, notes, drift, ids } = playback
  const { session } = call
  const explain = explainer(plan, needs.kernels, call)
  const submitted = needs.completion?.standing({ session, frameId: session.id }).submission ?? null
  for (const name of versions.extras(session)) notes.add(`The replay saved "${name}", which the record lacks.`)
  return {
    files: await files.report(explain),
    artifacts: await versions.report(session, explain, files.restoredTest()),
    submission: compareSubmissions(crate.manifest.submission, folders.toRecorded(ids.toRecorded(submitted))),
    cells,
    drift,
  }
}

async function runCell(plan: ReplayPlan, call: Call, cell: RecordedCell, number: number): Promise<Cell> {
  const { playback, folders } = plan
  const { status = 'ok', seconds = 0 } = cell
  // What stopped the cell is not here, and later cells may use what it had done by then.
  const stopAfter = status === 'ok' || status === 'error' ? undefined : Math.min(week, Math.max(seconds, 0.1))
  const limits = [stopAfter, plan.timeout].filter((limit) => limit !== undefined)
  const timeout = limits.length > 0 ? Math.min(...limits) : undefined
  await playback.beginCell(cell)
  const request = playback.hadPrompts ? { msg_id: cell.id, allow_stdin: true } : undefined
  const ran = (await call.invoke('kernel.execute', { code: folders.toReplayed(cell.code), timeout, request })) as Cell
  playback.ids.pair(cell.id, ran.cell_id)
  if (ran.status === 'ok' && playback.unusedAnswers > 0)
    playback.notes.add(`Cell ${number} did not make ${playback.unusedAnswers} of its taped calls.`)
  if (ran.status === 'ok' && status !== 'ok')
    playback.notes.add(`Cell ${number} had ended as "${status}", and this time ran to its end.`)
  return ran
}

function reportOn(
  { crate, folders }: ReplayPlan,
  { id, status = 'ok', printed }: RecordedCell,
  number: number,
  ran: Cell | undefined,
): CellReport {
  const raised = ran?.outputs.findLast((output) => output.output_type === 'error')
  const error = raised && ran?.status !== 'ok' ? clip(`${raised.ename}: ${raised.evalue}`, 2000) : null
  const isComparable = ran?.status === 'ok' && status === 'ok' && crate.manifest.only.length === 0
  return {
    cell_id: id,
    number,
    recorded: status,
    replayed: ran?.status ?? 'skipped',
    error,
    printed: isComparable ? firstDifferingLine(printed, folders.toRecorded(printedIn(ran.outputs))) : null,
  }
}
