import type { Step } from 'labhost/plugins/provenance/contract'
import type { CellFacts } from '../format.ts'

/** What a replay needs of one cell's steps. Those of a loop's turns count for its statement. */
export function statementsAmong(steps: Step[], withDigests: boolean): CellFacts['statements'] {
  const statements = new Map<number, NonNullable<CellFacts['statements']>[number]>()
  for (const { id, code, part_of = id, draw, digests } of steps) {
    if (code !== null) statements.set(id, { code, draw })
    const statement = statements.get(part_of)
    if (statement && withDigests && Object.keys(digests).length > 0)
      statement.digests = { ...statement.digests, ...digests }
  }
  const telling = [...statements.values()].filter(({ draw, digests }) => draw ?? digests)
  return telling.length > 0 ? telling : undefined
}
