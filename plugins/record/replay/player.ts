import { artifactStore } from 'labhost/plugins/data/contract'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { type Cell, kernels } from 'labhost/plugins/kernel/contract'
import { week } from '#lib/quantities'
import { clip } from '#lib/wording'
import {
  type Call,
  defineMethod,
  definePlugin,
  HostError,
  messageOf,
  type Plugin,
  type PluginContext,
  tape,
  z,
} from '#sdk'
import { tapeReader } from '../contract.ts'
import type { Environment } from '../format.ts'
import type { Crate, RecordedCell } from './crate.ts'
import type { Playback } from './playback.ts'
import type { Renaming } from './renaming.ts'
import { type CellReport, differences, type Report, verdictOn } from './report.ts'

export interface ReplayPlan {
  crate: Crate
  playback: Playback
  folders: Renaming
  /** For each cell. */
  timeout?: number
  /** Resolves if the cells may run with no sandbox. */
  withoutSandbox(reason: string): Promise<void>
  onCell?(cell: CellReport, count: number): void
}

const needs = { kernels, files: workspaceFiles, artifacts: artifactStore }
type Needs = PluginContext<unknown, typeof needs>['needs']

export const play = defineMethod({
  name: 'replay_crate',
  summary: "Run a crate's cells, and compare what they make.",
  output: z.custom<Report>(),
  policy: { effect: 'write', default: 'allow' },
  timeout: null,
})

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
  const { crate, playback } = plan
  const { versions, notes, drift } = playback
  const sandbox = await needs.kernels.sandbox()
  if (!sandbox.kind && sandbox.mode !== 'required') await plan.withoutSandbox(sandbox.reason ?? '')
  versions.store = needs.artifacts
  await versions.beforeCell(call, null)
  await versions.afterCell(call)

  const cells: CellReport[] = []
  let generation: number | undefined
  let kernel: number | null | undefined
  let environment: Environment | undefined
  for (const [index, cell] of crate.cells.entries()) {
    call.signal.throwIfAborted()
    const isRestart = generation !== undefined && (cell.generation ?? generation) !== generation
    // A kernel that died again has been replaced already.
    if (isRestart && kernel === needs.kernels.generation(call.session.id, call.frameId))
      await call.invoke('kernel.restart')
    generation = cell.generation ?? generation

    await placeInputs(plan, needs, call, cell.id)
    await versions.beforeCell(call, cell.id)
    const ran = cell.generation === null ? undefined : await runCell(plan, call, cell, index + 1)
    await versions.afterCell(call)
    kernel = ran?.generation ?? kernel
    const runtime = needs.kernels.runtime(call)
    environment ??= runtime && { python: runtime.version, packages: runtime.packages() }
    cells.push(reportOn(cell, index + 1, ran))
    plan.onCell?.(cells.at(-1) as CellReport, crate.cells.length)
  }

  const artifacts = await versions.report(call.session)
  for (const name of versions.extras(call.session)) notes.add(`The replay saved "${name}", which the record lacks.`)
  const recorded = crate.manifest.environment
  if (!recorded) notes.add('The crate has no package versions to compare.')
  return {
    status: verdictOn({ artifacts, cells, drift }),
    session: crate.manifest.session.id,
    sandboxed: sandbox.kind !== null,
    artifacts,
    cells,
    drift,
    packages: recorded && environment ? differences(recorded, environment) : [],
    notes: [...crate.manifest.gaps.map((gap) => `At the export: ${gap}`), ...notes],
  }
}

/** It goes through the file rules, since an earlier cell may have left a link in the way. */
async function placeInputs(
  { crate, folders, playback }: ReplayPlan,
  needs: Needs,
  call: Call,
  cellId: string,
): Promise<void> {
  const inputs = crate.manifest.inputs.filter(({ cell_id }) => cell_id === cellId)
  const empty = crate.manifest.folders.filter(({ cell_id }) => cell_id === cellId)
  if (inputs.length + empty.length === 0) return
  const files = await needs.files.batch(call)
  const noteFailure = (path: string) => (error: unknown) =>
    void playback.notes.add(`"${clip(path, 300)}" could not be put in place. ${messageOf(error)}`)

  for (const { path } of empty) {
    const marker = `${path}/${call.id}`
    await files
      .write(call, marker, new Uint8Array())
      .then(() => files.remove(call, marker))
      .catch(noteFailure(path))
  }
  for (const { path, sha256, executable } of inputs) {
    const mode = executable ? 0o755 : 0o644
    await files
      .write(call, folders.toReplayed(path), crate.archive.content(sha256), { mode, isCopy: true })
      .catch(noteFailure(path))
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
  const ran = (await call.invoke('kernel.execute', { code: folders.toReplayed(cell.code), timeout })) as Cell
  playback.ids.pair(cell.id, ran.cell_id)
  if (ran.status === 'ok' && playback.unusedAnswers > 0)
    playback.notes.add(`Cell ${number} did not make ${playback.unusedAnswers} of its taped calls.`)
  if (ran.status === 'ok' && status !== 'ok')
    playback.notes.add(`Cell ${number} had ended as "${status}", and this time ran to its end.`)
  return ran
}

function reportOn({ id, status = 'ok' }: RecordedCell, number: number, ran: Cell | undefined): CellReport {
  const raised = ran?.outputs.findLast((output) => output.output_type === 'error')
  const error = raised && ran?.status !== 'ok' ? clip(`${raised.ename}: ${raised.evalue}`, 2000) : null
  return { cell_id: id, number, recorded: status, replayed: ran?.status ?? 'skipped', error }
}
