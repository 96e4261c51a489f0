import { describeIssues, some } from '#lib/wording'
import { HostError, z } from '#sdk'
import type { RunResult } from '../results.ts'
import type { Connector, Operation } from './connector.ts'
import { envelope } from './envelope.ts'
import { readPages } from './pages.ts'
import type { Retrieval } from './retrieval.ts'
import { lacking } from './wording.ts'

const usualLimit = 100

export interface Run {
  name: string
  /** As `readInput` gave it. */
  input: Record<string, unknown>
  limit?: number
  cursor?: string
}

export function operationOf(connector: Connector, name: string): Operation {
  const { operations = {} } = connector
  const operation = Object.hasOwn(operations, name) && operations[name]
  if (!operation) throw lacking(connector, name)
  return operation
}

/** In the operation's own order and spelling, so that equal questions look equal. `None` means unset. */
export function readInput(connector: Connector, name: string, given: Record<string, unknown>): Run['input'] {
  const { input } = operationOf(connector, name)
  const set = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null))
  const { data, error } = z.strictObject(input).safeParse(set)
  if (data) return data
  const problems = describeIssues(error, set, { noun: 'argument', known: Object.keys(input) })
  throw new HostError('invalid_input', `${connector.id}.${name}(${Object.keys(input).join(', ')}): ${problems}`)
}

/** An operation that does not page gives all its records, unless it is told a limit. */
export async function runOperation(retrieval: Retrieval, { name, input, limit, cursor }: Run): Promise<RunResult> {
  const { connector, tools } = retrieval
  const operation = operationOf(connector, name)
  const { paging = { by: 'none' }, type } = operation
  const unknown = new Set<string>()
  const { rows, ...paged } = await readPages(retrieval, {
    identity: [connector.id, connector.version ?? 1, name, input],
    paging,
    limit: limit ?? (paging.by === 'none' ? Number.POSITIVE_INFINITY : usualLimit),
    cursor,
    async ask(position) {
      const page = await operation.run({ input, ...position, ...tools })
      for (const id of page.unmapped ?? []) unknown.add(id)
      return page
    },
  })
  const unmapped = [...unknown]
  if (unmapped.length > 0) retrieval.warn(`${connector.source} does not know ${some(unmapped)}.`)
  return { ...envelope(retrieval, { query: name, filters: input }, rows, type), ...paged, operation: name, unmapped }
}
