import { clip, some } from '#lib/wording'
import { HostError } from '#sdk'
import type { FetchResult } from '../results.ts'
import { envelope, type KnownRow } from './envelope.ts'
import { drift, traitsOf } from './failures.ts'
import type { AskedId } from './ids.ts'
import type { Retrieval } from './retrieval.ts'
import { versionWarnings } from './versions.ts'

/** Past this, it is the upstream that is down, and not the batch that is large. */
const maxSlowBatches = 3

export async function fetchRecords(
  retrieval: Retrieval,
  asked: AskedId[],
  among: 'all' | 'current' = 'all',
): Promise<FetchResult> {
  const { connector, warn } = retrieval
  const ids = [...new Set(asked.map(({ id }) => id))]
  const current = await lookUp(retrieval, 'fetch', ids)
  const unfound = ids.filter((id) => among === 'all' && !current.has(id))
  const found = new Map([...current, ...(await lookUpRetired(retrieval, unfound))])

  const merged = [...found].filter(([id, row]) => id !== row.id && row.formerIds?.includes(id))
  const mergers = merged.map(([id, row]) => `${id} is now ${row.id}`)
  if (merged.length > 0) warn(`Obsolete ids in ${connector.source}: ${some(mergers)}.`)
  const missing = asked.filter(({ id }) => !found.has(id)).map(({ given }) => given)
  if (missing.length > 0) warn(`${connector.source} has no record for ${some(missing)}.`)

  const answers = asked.flatMap((each) =>
    found.has(each.id) ? { asked: each, row: found.get(each.id) as KnownRow } : [],
  )
  for (const warning of versionWarnings(connector, answers)) warn(warning)
  const rows = [...new Map(answers.map(({ row }) => [row.id, row])).values()]
  const renamed = answers.filter(({ asked, row }) => asked.given !== row.id)
  const query = [...new Set(asked.map(({ id, versionedId }) => versionedId ?? id))].join(',')
  return {
    ...envelope(retrieval, { query, filters: {} }, rows),
    missing,
    resolved: Object.fromEntries(renamed.map(({ asked, row }) => [asked.given, row.id])),
  }
}

/** The row for each id that has one, in as few requests as the upstream allows. */
export async function lookUp(
  retrieval: Retrieval,
  among: 'fetch' | 'fetchRetired',
  ids: string[],
): Promise<Map<string, KnownRow>> {
  const { connector, tools } = retrieval
  const found = new Map<string, KnownRow>()
  let size = connector.batchSize ?? 1
  let slowBatches = 0
  for (let done = 0; done < ids.length; ) {
    const batch = ids.slice(done, done + size)
    try {
      const rows = await retrieval.run(async () => (await connector[among]?.({ ids: batch, ...tools })) ?? [])
      const known = retrieval.withIds(rows)
      const matched = match(batch, known)
      if (among === 'fetch' && matched.size < batch.length) checkUnasked(retrieval, known, matched)
      warnOfSplits(retrieval, known, matched)
      for (const [id, row] of matched) found.set(id, row)
      done += batch.length
    } catch (error) {
      const isTooLarge = error instanceof HostError && error.code === 'too_large'
      const isTooSlow = traitsOf(error).isSlow && ++slowBatches <= maxSlowBatches
      if (!(isTooLarge || isTooSlow) || batch.length === 1) throw error
      size = Math.ceil(batch.length / 2)
    }
  }
  return found
}

/** An id's own row beats one that only lists it. Among aliases the later row wins, so connectors can rank them. */
function match(ids: string[], rows: KnownRow[]): Map<string, KnownRow> {
  const byId = new Map([
    ...rows.map((row) => [row.id.toLowerCase(), row] as const),
    ...rows.flatMap((row) => [...(row.formerIds ?? []), ...(row.aliases ?? [])].map((id) => [id, row] as const)),
    ...rows.map((row) => [row.id, row] as const),
  ])
  const pairs = ids.map((id) => [id, byId.get(id) ?? byId.get(id.toLowerCase())] as const)
  return new Map(pairs.filter((pair): pair is [string, KnownRow] => pair[1] !== undefined))
}

/** An entry that was split lives on in several, and an id is answered with one record. */
function warnOfSplits({ connector, warn }: Retrieval, rows: KnownRow[], matched: Map<string, KnownRow>): void {
  for (const [id, row] of matched) {
    if (id === row.id || !row.formerIds?.includes(id)) continue
    const successors = [
      ...new Set(rows.filter(({ formerIds }) => formerIds?.includes(id)).map((successor) => successor.id)),
    ]
    if (successors.length > 1)
      warn(`${connector.source} split ${id} into ${some(successors)}. Only ${row.id} is given for it.`)
  }
}

/** An upstream that ignored our ids sends other records, and then the absence of ours proves nothing. */
function checkUnasked({ connector, warn }: Retrieval, rows: KnownRow[], matched: Map<string, KnownRow>): void {
  const wanted = new Set([...matched.values()].map(({ id }) => id))
  const unasked = rows.map(({ id }) => id).filter((id) => !wanted.has(id))
  if (unasked.length === 0) return
  if (matched.size === 0) throw drift(connector, `it sent only records that were not asked for (${some(unasked)})`)
  warn(`${connector.source} also sent ${some(unasked)}, which may stand for ids that are reported as missing.`)
}

/** The current records are in hand, so a failure here is told, and costs the caller none of them. */
async function lookUpRetired(retrieval: Retrieval, ids: string[]): Promise<Map<string, KnownRow>> {
  try {
    return await lookUp(retrieval, 'fetchRetired', ids)
  } catch (error) {
    if (!(error instanceof HostError)) throw error
    retrieval.isPartial = true
    retrieval.warn(`Could not check whether ${some(ids)} became obsolete or were merged. ${clip(error.message, 300)}`)
    return new Map()
  }
}
