import { desc, eq, sql } from 'drizzle-orm'
import pLimit from 'p-limit'
import type { Database } from '#sdk'
import type { Connector } from './kit/connector.ts'
import { type Probed, probeAll } from './kit/probe.ts'
import type { Retrieval } from './kit/retrieval.ts'
import { type CanaryResult, CanaryStatus } from './results.ts'
import { canaryResults } from './tables.ts'

const probesAtOnce = 16

interface Canary {
  db: Database
  mirrored: boolean
  retrievalFor(connector: Connector): Retrieval
}

/** Probes side by side, since most of the time goes in waiting for different upstreams. */
export function runCanary(connectors: Connector[], { db, mirrored, retrievalFor }: Canary): Promise<CanaryResult[]> {
  const limit = pLimit(probesAtOnce)
  async function run(connector: Connector): Promise<CanaryResult> {
    const checked_at = Date.now()
    const found = summaryOf(await probeAll(connector, () => retrievalFor(connector)))
    const before = storedResults(db, connector.id, 30).find((each) => each.mirrored === mirrored)
    const changes = before ? changesSince(before, found) : []
    return { id: connector.id, ...found, changes, checked_at, duration_ms: Date.now() - checked_at, mirrored }
  }
  return Promise.all(connectors.map((connector) => limit(run, connector)))
}

type Summary = Pick<CanaryResult, 'status' | 'message' | 'missing' | 'operations' | 'release'>

function summaryOf(probed: Probed[]): Summary {
  const rank = ({ status }: Probed): number => CanaryStatus.options.indexOf(status)
  const worst = probed.reduce((first, other) => (rank(other) > rank(first) ? other : first))
  const lost = (need: 'required' | 'expected') => probed.flatMap(({ missing }) => missing[need])
  return {
    status: worst.status,
    message: worst === probed[0] ? worst.message : `${worst.name}: ${worst.message}`,
    missing: { required: lost('required'), expected: lost('expected') },
    operations: probed.map(({ name, status, message }) => ({ name, status, message })),
    release: probed.map(({ retrieval }) => retrieval.release).find(Boolean),
  }
}

function changesSince(before: Summary, now: Summary): string[] {
  const changes = (now.operations ?? []).flatMap(({ name, status, message }) => {
    const earlier = before.operations ? before.operations.find((each) => each.name === name) : before
    if (!earlier) return `${name} is new, and ${status}.`
    if (earlier.status !== status) return `${name} was ${earlier.status}, and is ${status}. ${message}`
    return status !== 'ok' && status !== 'unreachable' && earlier.message !== message
      ? `${name} is still ${status}. ${message}`
      : []
  })
  const isNewRelease = before.release && now.release && before.release !== now.release
  return isNewRelease ? [...changes, `The release was ${before.release}, and is ${now.release}.`] : changes
}

export function storeResults(db: Database, results: CanaryResult[]): void {
  const rows = results.map((result) => ({ connector: result.id, checked_at: result.checked_at, result }))
  db.insert(canaryResults).values(rows).run()
}

export function storedResults(db: Database, connector: string, limit: number): CanaryResult[] {
  return db
    .select()
    .from(canaryResults)
    .where(eq(canaryResults.connector, connector))
    .orderBy(desc(canaryResults.checked_at), desc(sql`rowid`))
    .limit(limit)
    .all()
    .map(({ result }) => result)
}
