// The first step at which a replay leaves its record.

import type { Step } from 'labhost/plugins/provenance/contract'
import { clip } from '#lib/wording'
import type { Call } from '#sdk'
import type { Output } from '../format.ts'
import type { Needs, ReplayPlan } from './plan.ts'
import { type Findings, hasFailed, isAmiss, type Parting } from './report.ts'

/** Within a cell, a variable comes before the file that it goes into. */
export function partingOf(
  plan: ReplayPlan,
  needs: Needs,
  call: Call,
  found: Findings,
  meanwhile: Output[],
): Parting | null {
  const { cells, files, artifacts, drift, submission } = found
  const { outputs } = plan.crate.manifest
  const amiss = files.filter(isAmiss)
  const stepsOf = (cellId: string | null): Step[] =>
    cellId ? needs.provenance.steps(call.session.id, plan.playback.ids.toReplayed(cellId)) : []
  const submitting =
    submission && isAmiss(submission)
      ? stepsOf(submission.cell_id).filter(({ calls }) => calls.includes('submit_output'))
      : []
  const paths = [...amiss, ...artifacts.filter(isAmiss)].flatMap(({ path }) => path ?? [])
  const behind = stepsBehind(plan, needs, call, paths, submitting)

  const wrote = ({ path, cell_id, code }: Output) => ({
    cell_id,
    code,
    reason: `The file "${clip(path, 200)}" differs.`,
  })
  const candidates = [
    ...drift.map(({ cell_id, method }) => ({ cell_id, code: null, reason: `It makes another call of ${method}.` })),
    ...variablesThatDiffer(plan, behind.steps),
    ...cells.filter(hasFailed).map(({ cell_id, error }) => ({
      cell_id,
      code: stepsOf(cell_id).findLast(({ marks }) => marks.includes('failed'))?.code ?? null,
      reason: `It fails. ${clip(error ?? '', 300)}`.trim(),
    })),
    ...outputs
      .filter((output) =>
        output.is_final
          ? amiss.some(({ path }) => path === output.path)
          : meanwhile.includes(output) && behind.paths.has(output.path),
      )
      .map(wrote),
    ...artifacts.filter(isAmiss).map(({ cell_id, filename }) => ({
      cell_id,
      code: null,
      reason: `The artifact "${clip(filename, 200)}" differs.`,
    })),
    ...(submission && isAmiss(submission)
      ? [{ cell_id: submission.cell_id, code: submitting.at(-1)?.code ?? null, reason: 'The submission differs.' }]
      : []),
  ]
  for (const { cell_id, number } of cells) {
    const first = candidates.find((each) => each.cell_id === cell_id)
    if (first) return { ...first, cell_id, number, code: first.code && clip(plan.folders.toRecorded(first.code), 500) }
  }
  return null
}

/** Only what went into a result counts, since a time or a temporary name differs in any two runs. */
function stepsBehind(
  { folders }: ReplayPlan,
  { provenance }: Needs,
  { session }: Call,
  paths: string[],
  steps: Step[],
): { steps: Step[]; paths: Set<string> } {
  const tracer = provenance.tracer((id) => id === session.id)
  const writes = paths.slice(0, 100).flatMap((path) => tracer.lastWrite([session.id], folders.toReplayed(path)) ?? [])
  const traces = [...writes, steps].map((origin) => tracer.trace(origin, null))
  return {
    steps: [...new Map(traces.flatMap((trace) => trace.steps).map((step) => [step.id, step])).values()].sort(
      (a, b) => a.id - b.id,
    ),
    paths: new Set(traces.flatMap(({ reads }) => reads.map(({ path }) => folders.toRecorded(path)))),
  }
}

function variablesThatDiffer({ crate, playback, folders }: ReplayPlan, steps: Step[]): Omit<Parting, 'number'>[] {
  const codes = new Map(steps.map(({ id, code }) => [id, code]))
  const cells = new Map(crate.cells.map((cell) => [playback.ids.toReplayed(cell.id), cell]))
  return steps.flatMap(({ cell_id, id, part_of = id, digests }) => {
    const [cell, code] = [cells.get(cell_id), codes.get(part_of)]
    // One that spells out a folder has another here, and so is not found.
    const recorded =
      cell?.statements?.findLast((statement) => statement.code === code && folders.toReplayed(code) === code)
        ?.digests ?? {}
    const name = Object.keys(digests).find((each) => Object.hasOwn(recorded, each) && recorded[each] !== digests[each])
    return cell && code && name
      ? { cell_id: cell.id, code, reason: `The variable ${clip(name, 100)} has another value.` }
      : []
  })
}
