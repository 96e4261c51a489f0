// Works out what a kernel has to load and to run again, for some variables as they were at one moment.
import type { Step } from 'labhost/plugins/provenance/contract'
import { getOrSet } from '#lib/maps'
import type { History } from './history.ts'
import type { Snapshot } from './snapshots.ts'

/** Each is done for the variables that it `serves`. */
export type Item = { serves: Set<string>; at: number } & (
  | { statement: Step[] }
  | { snapshot: Snapshot; names: Set<string> }
  | { items: Item[]; names: Set<string> }
)

export interface Plan {
  items: Item[]
  /** By name, why it cannot be had. */
  lost: Map<string, string>
}

export interface Sources {
  history: History
  /** Newest first. */
  snapshots: Snapshot[]
  /** Whether a call of the method can be made again, or answered from the tape. */
  isRepeatable(method: string): boolean
}

type Need = { statement: Step[] } | { snapshot: Snapshot; name: string } | { restored: Step; name: string }

const unrepeatable: Record<string, string> = {
  write: 'wrote or removed a file',
  program: 'ran a program',
  connection: 'made a connection',
  thread: 'left a thread running',
  task: 'left a task running',
  widget: "was a widget's message",
  await: 'awaited',
  interrupted: 'was interrupted',
  shown_result: "used an earlier cell's shown result",
  fault: 'could not be followed',
}

export function planFor(sources: Sources, names: Iterable<string>, before: number): Plan {
  const items = new Map<unknown, Item>()
  const lost = new Map<string, string>()
  const earlier = new Map<Item, number>()
  for (const name of names) {
    const needs = needsOf(sources, name, before)
    if (typeof needs === 'string') lost.set(name, needs)
    else for (const need of needs) itemFor(need).serves.add(name)
  }

  function itemFor(need: Need): Item {
    const serves = new Set<string>()
    if ('statement' in need) {
      const at = need.statement[0]?.id ?? 0
      return getOrSet(items, at, () => ({ serves, at, statement: need.statement }))
    }
    const names = new Set<string>()
    const item =
      'snapshot' in need
        ? getOrSet(items, need.snapshot, () => ({
            serves,
            at: need.snapshot.step + 0.5,
            snapshot: need.snapshot,
            names,
          }))
        : // Those that were brought back together are so again, and still share what they shared.
          getOrSet(items, `${need.restored.cell_id} ${need.restored.restored_from}`, () => ({
            serves,
            at: need.restored.id,
            items: [],
            names,
          }))
    if ('names' in item) item.names.add(need.name)
    if ('restored' in need) earlier.set(item, need.restored.restored_from ?? 0)
    return item
  }

  for (const [item, from] of earlier) {
    if (!('items' in item)) continue
    const inner = planFor(sources, item.names, from)
    item.items = inner.items
    for (const reason of inner.lost.values()) for (const name of item.serves) lost.set(name, reason)
  }
  return { items: [...items.values()].sort((a, b) => a.at - b.at), lost }
}

/** All that it takes to have one variable, or why it cannot be had. */
function needsOf(sources: Sources, name: string, before: number): Need[] | string {
  const seen = new Set<string>()
  const needs = gather(sources, [[name, before]], [], seen)
  if (typeof needs === 'string') return needs
  // A library's state is set again where it can be. Where it cannot, the comparison of the values will tell.
  for (const need of needs) {
    for (const id of 'statement' in need ? need.statement.flatMap((step) => step.settings) : []) {
      const added = new Set<string>()
      const more = gather(sources, [], [id], {
        has: (key) => seen.has(key) || added.has(key),
        add: (key) => added.add(key),
      })
      if (typeof more === 'string') continue
      for (const key of added) seen.add(key)
      for (const each of more) needs.push(each)
    }
  }
  return needs
}

function gather(
  { history, snapshots, isRepeatable }: Sources,
  values: [name: string, before: number][],
  stepIds: number[],
  seen: { has(key: string): boolean; add(key: string): unknown },
): Need[] | string {
  const needs: Need[] = []
  const isNew = (key: string): boolean => !seen.has(key) && Boolean(seen.add(key))
  while (values.length > 0 || stepIds.length > 0) {
    for (const [name, before] of values.splice(0)) {
      const snapshot = snapshots.find((each) => each.step < before && each.names.includes(name))
      for (const step of history.behind(name, before)) {
        if (!isNew(`${step.id} ${name}`)) break
        if (snapshot && snapshot.step >= step.id) {
          needs.push({ snapshot, name })
          for (const definition of snapshot.definitions) values.push([definition, snapshot.step + 1])
          break
        }
        if (step.restored_from) needs.push({ restored: step, name })
        else stepIds.push(step.id)
      }
    }
    for (const id of stepIds.splice(0)) {
      const statement = history.statementOf(id)
      const [first] = statement
      if (!first?.code) return 'The record of one of its steps is missing.'
      if (!isNew(String(first.id))) continue
      const mark = statement.flatMap(({ marks }) => marks).find((each) => Object.hasOwn(unrepeatable, each))
      const call = statement.flatMap(({ calls }) => calls).find((method) => !isRepeatable(method))
      const deed = mark ? unrepeatable[mark] : call && `called ${call}`
      if (deed)
        return `A statement of ${first.cell_id} that it needs ${deed}, so it is not run again, and no snapshot was kept.`
      needs.push({ statement })
      for (const read of new Set(statement.flatMap(({ reads }) => reads))) values.push([read, first.id])
    }
  }
  return needs
}
