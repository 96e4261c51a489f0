import { mkdtemp, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import { handoutFolder, type Kernels } from 'labhost/plugins/kernel/contract'
import { generationOf, type Step, stampIn, stepsPerKernel } from 'labhost/plugins/provenance/contract'
import type { TapedAnswer } from 'labhost/plugins/record/contract'
import { getOrSet } from '#lib/maps'
import { clip, some } from '#lib/wording'
import { type Call, HostError, isTaped, type Method, makeFolder, z } from '#sdk'
import type { Context } from './context.ts'
import { History } from './history.ts'
import type { Restored } from './methods.ts'
import { type Item, planFor } from './plan.ts'
import { read, snapshotsOf } from './snapshots.ts'

export interface Request {
  names?: string[]
  before?: string
}

const Verdicts = z.object({
  verdicts: z.record(z.string(), z.object({ failure: z.string().optional(), digest: z.string().nullish() })),
})

/** For a call from a cell, whose kernel does the work while it waits for the reply. */
export async function restore(context: Context, call: Call, request: Request): Promise<Restored> {
  const { db, needs } = context
  await needs.kernels.collectReport(call)
  const steps = needs.provenance.steps(call.frameId)
  const history = new History(steps)
  const result: Restored = { restored: [], different: {}, lost: {} }
  const moments = momentsOf(history, request, stepBefore(context, call, steps, request.before), call, result)

  const isConfined = needs.kernels.isConfined(call)
  const snapshots = isConfined ? snapshotsOf(db, call.session).filter(({ frame_id }) => frame_id === call.frameId) : []
  const sources = { history, snapshots, isRepeatable: repeatableIn(context) }
  makeFolder(handoutFolder(call.session))
  const folder = await mkdtemp(join(handoutFolder(call.session), 'variables-'))
  try {
    for (const [before, names] of moments) {
      const { items, lost } = planFor(sources, names, before)
      Object.assign(result.lost, Object.fromEntries(lost))
      const behind = new Map(
        names.flatMap((name) => (lost.has(name) ? [] : [[name, [...history.behind(name, before)]]])),
      )
      const wanted = Object.fromEntries([...behind].map(([name, all]) => [name, all.map(({ id }) => id)]))
      const answers =
        (await needs.tape?.answers(call.session, new Set(statementsIn(items).flatMap(cellsThatCalled)))) ?? []
      const plan = { before, wanted, items: await forKernel(items, { call, folder, answers, kernels: needs.kernels }) }
      const { verdicts } = Verdicts.parse(await needs.kernels.inspect(call, { topic: 'restore', arguments: plan }))
      for (const [name, [last]] of behind) {
        const { failure, digest } = verdicts[name] ?? { failure: 'The kernel did not say what became of it.' }
        const rerun = statementsIn(items.filter(({ serves }) => serves.has(name))).flat()
        const difference =
          !failure && differenceOf(last?.digests[name], digest, await changedInputs(context, call, rerun))
        if (failure) result.lost[name] = failure
        else if (difference) result.different[name] = difference
        else result.restored.push(name)
      }
    }
  } finally {
    await rm(folder, { recursive: true, force: true })
  }
  result.restored.sort()
  return result
}

/** The id below which all steps came before the cell. */
function stepBefore({ needs }: Context, call: Call, steps: Step[], cellId: string | undefined): number {
  const next = (steps.at(-1)?.id ?? 0) + 1
  if (cellId === undefined) return next
  const cells = needs.kernels.outline(call.session.id).filter(({ frame_id }) => frame_id === call.frameId)
  const index = cells.findIndex(({ cell_id }) => cell_id === (needs.tape?.ownCellId(cellId) ?? cellId))
  if (index < 0)
    throw new HostError('not_found', `There is no cell "${clip(cellId, 100)}". List them with kernel.cells.`)
  const later = new Set(cells.slice(index).map(({ cell_id }) => cell_id))
  return steps.find(({ cell_id }) => later.has(cell_id))?.id ?? next
}

/** The names to bring back, by the moment at which each last had a value. Oldest first. */
function momentsOf(
  history: History,
  { names, before }: Request,
  limit: number,
  call: Call,
  result: Restored,
): [number, string[]][] {
  const moments = new Map<number, string[]>()
  const known = new Set(history.names())
  const named = names?.map((name) => (!known.has(name) && known.has(`R:${name}`) ? `R:${name}` : name))
  for (const name of new Set(named ?? [...known].filter((each) => !each.startsWith('__')))) {
    let [moment, last] = [limit, history.lastOf(name, limit)]
    // One that is asked for by name may have been deleted by mistake.
    while (names && last?.deletes.includes(name)) [moment, last] = [last.id, history.lastOf(name, last.id)]
    const generation = generationOf(last?.id ?? 0)
    moment = Math.min(moment, (generation + 1) * stepsPerKernel)
    const isBound = [...history.behind(name, moment)].at(-1)?.binds.includes(name)
    const isCurrent = generation === call.caller.generation && history.lastOf(name, Number.POSITIVE_INFINITY) === last
    if (!last || last.deletes.includes(name) || (!isBound && !names)) {
      if (names) result.lost[name] = `No cell had bound it${before ? ` before ${before}` : ''}.`
    } else if (!isCurrent) getOrSet(moments, moment, () => []).push(name)
    else if (names) result.restored.push(name)
  }
  return [...moments].sort(([a], [b]) => a - b)
}

function repeatableIn({ host, needs }: Context): (name: string) => boolean {
  const methods = host.plugins().flatMap((plugin) => Object.values<Method>(plugin.methods ?? {}))
  const repeatable = methods.filter((method) => method.policy.effect === 'read' || (needs.tape && isTaped(method)))
  return (name) => repeatable.some((method) => method.name === name)
}

function statementsIn(items: Item[]): Step[][] {
  return items.flatMap((item) =>
    'statement' in item ? [item.statement] : 'items' in item ? statementsIn(item.items) : [],
  )
}

function cellsThatCalled(statement: Step[]): string[] {
  return statement.flatMap(({ calls, cell_id }) => (calls.length > 0 ? cell_id : []))
}

async function forKernel(
  items: Item[],
  given: { call: Call; folder: string; answers: TapedAnswer[]; kernels: Kernels },
): Promise<object[]> {
  const worded: object[] = []
  for (const item of items) {
    const serves = [...item.serves]
    if ('statement' in item) {
      const { code, language, cell_id, marks } = item.statement[0] as Step
      const calls = new Set(item.statement.flatMap((step) => step.calls))
      const answers = given.answers.filter((each) => each.cell_id === cell_id && calls.has(each.method))
      const subject = `A statement of ${cell_id}`
      worded.push({ serves, code, language, answers, may_fail: marks.includes('failed'), subject })
    } else if ('snapshot' in item) {
      const snapshot = join(given.folder, item.snapshot.sha256)
      await writeFile(snapshot, read(given.call.session, item.snapshot), { signal: given.call.signal })
      worded.push({
        serves,
        snapshot: await given.kernels.handOut(given.call, snapshot),
        names: [...item.names],
        holds: item.snapshot.names,
        subject: 'Loading its snapshot',
      })
    } else {
      worded.push({
        serves,
        names: [...item.names],
        items: await forKernel(item.items, given),
        subject: 'An earlier restore',
      })
    }
  }
  return worded
}

async function changedInputs({ host, needs }: Context, { session }: Call, steps: Step[]): Promise<string[]> {
  const reads = steps.flatMap((step) => needs.provenance.readsOf(step))
  const stamps = await Promise.all(reads.map(({ path }) => stampIn(host, session, path)))
  return [...new Set(reads.flatMap(({ path, stamp }, index) => (stamps[index] === stamp ? [] : path)))]
}

/** Only samples of a large value are compared, so a changed input is then reason enough for doubt. */
function differenceOf(was: string | undefined, now: string | null | undefined, changed: string[]): string | undefined {
  const cause = changed.length > 0 ? `${some(changed)} changed after it was read.` : undefined
  if (was && now && was !== now)
    return cause ?? 'Its steps gave another value, as they do with no seed, or with the time.'
  return cause && (!was || was.endsWith('~')) ? `${cause} It is too large to compare whole.` : undefined
}
