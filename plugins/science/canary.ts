import { desc, eq, sql } from 'drizzle-orm'
import pLimit from 'p-limit'
import type { Database } from '#sdk'
import { probe } from './kit/probe.ts'
import type { Retrieval } from './kit/retrieval.ts'
import type { CanaryResult } from './results.ts'
import { canaryResults } from './tables.ts'

const probesAtOnce = 16

/** Probes side by side, since most of the time goes in waiting for different upstreams. */
export function runCanary(retrievals: Retrieval[], mirrored: boolean): Promise<CanaryResult[]> {
  const limit = pLimit(probesAtOnce)
  async function run(retrieval: Retrieval): Promise<CanaryResult> {
    const checked_at = Date.now()
    const diagnosis = await probe(retrieval)
    return { id: retrieval.connector.id, ...diagnosis, checked_at, duration_ms: Date.now() - checked_at, mirrored }
  }
  return Promise.all(retrievals.map((retrieval) => limit(run, retrieval)))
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
