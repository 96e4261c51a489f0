import { hash } from 'node:crypto'
import type { Changes } from '../records.ts'
import { byPath, type Entry, type LeftOut, pathsDownTo, type Snapshot } from './snapshot.ts'

/** One file to change. With nothing `now` it is restored, and with nothing `wanted` it is removed. */
export interface Step {
  path: string
  now?: Entry
  wanted?: Entry
}

export interface Plan {
  steps: Step[]
  kept: Changes['kept']
}

export const pathsListed = 1000
const note = 'Kernel variables are not reverted. Nor are mounts, secret files, or what the checkpoint left out.'

const wording: Record<LeftOut['reason'], string> = {
  ignored: 'is ignored by checkpoints',
  too_large: 'is too large for a checkpoint',
  denied: 'is denied by a rule',
  unreadable: 'cannot be read',
  link: 'is a link',
  hard_link: 'has several hard links',
  special: 'is a pipe, socket or device',
  sensitive: 'may hold credentials',
}

/** What turns one snapshot into the other. It never changes a file that either of them does not account for. */
export function planRevert(current: Snapshot, target: Snapshot): Plan {
  const [held, wantedAt] = [byPath(current.entries), byPath(target.entries)]
  const [leftOutNow, leftOutThen] = [leftOutOf(current), leftOutOf(target)]
  const changedUnheld = current.leftOut.filter(({ path, reason, stamp }) => {
    const then = leftOutThen(path)
    return reason !== 'ignored' && reason !== 'denied' && (then?.reason !== reason || then.stamp !== stamp)
  })
  const paths = new Set([...held.keys(), ...wantedAt.keys(), ...changedUnheld.map(({ path }) => path)])
  // A folder that holds such a file cannot make way for a file of its own name.
  const lastingFolders = new Set(current.leftOut.flatMap(({ path }) => pathsDownTo(path)))

  const plan: Plan = { steps: [], kept: [] }
  for (const path of [...paths].sort()) {
    const [now, wanted] = [held.get(path), wantedAt.get(path)]
    if (now && wanted && now.sha256 === wanted.sha256 && now.mode === wanted.mode) continue
    const uncopied = leftOutNow(path)
    const mayHaveExisted = !wanted && (leftOutThen(path) || target.incomplete)
    const keep = (reason: string): unknown => plan.kept.push({ path, reason })
    if (uncopied) keep(`"${uncopied.path}" ${wording[uncopied.reason]}, so a change could not be undone.`)
    else if (mayHaveExisted) keep('The checkpoint does not say what it was then.')
    else if (lastingFolders.has(path)) keep('It is now a folder, and holds files that no checkpoint does.')
    else plan.steps.push({ path, now, wanted })
  }
  if (current.incomplete) plan.kept.push({ path: '.', reason: current.incomplete })
  return plan
}

/** Takes out of a plan each step for which there is a reason. */
export function sparing({ steps, kept }: Plan, reasonFor: (step: Step) => string | undefined): Plan {
  const plan: Plan = { steps: [], kept: [...kept] }
  for (const step of steps) {
    const reason = reasonFor(step)
    if (reason) plan.kept.push({ path: step.path, reason })
    else plan.steps.push(step)
  }
  return plan
}

/** Leaves alone whatever has changed since `shown` was put to the rules, and perhaps to a person. */
export function limitTo(shown: Plan, plan: Plan): Plan {
  const [premises, kept] = [new Set(shown.steps.map(premiseOf)), byPath(shown.kept)]
  return sparing(plan, (step) =>
    premises.has(premiseOf(step))
      ? undefined
      : (kept.get(step.path)?.reason ?? 'It changed after the revert was requested.'),
  )
}

/** Two plans for one checkpoint have the same digest only if they would undo the same work. */
export function digestOf({ steps }: Plan): string {
  return hash('sha256', JSON.stringify(steps.map(premiseOf)))
}

function premiseOf({ path, now }: Step): string {
  return `${now?.sha256} ${now?.mode} ${path}`
}

function leftOutOf(snapshot: Snapshot): (path: string) => LeftOut | undefined {
  const leftOut = byPath(snapshot.leftOut)
  return (path) =>
    pathsDownTo(path)
      .map((each) => leftOut.get(each))
      .find(Boolean)
}

export function describePlan({ steps, kept }: Plan): Changes {
  const pathsOf = (isListed: (step: Step) => unknown): string[] =>
    steps
      .filter(isListed)
      .map(({ path }) => path)
      .sort()
  const restored = pathsOf(({ now }) => !now)
  const overwritten = pathsOf(({ now, wanted }) => now && wanted)
  const removed = pathsOf(({ wanted }) => !wanted)
  const counts = {
    restored: restored.length,
    overwritten: overwritten.length,
    removed: removed.length,
    kept: kept.length,
  }
  return {
    restored: restored.slice(0, pathsListed),
    overwritten: overwritten.slice(0, pathsListed),
    removed: removed.slice(0, pathsListed),
    kept: kept.toSorted((a, b) => (a.path < b.path ? -1 : 1)).slice(0, pathsListed),
    counts,
    truncated: Object.values(counts).some((count) => count > pathsListed),
    note,
  }
}
