import type { MethodDescription } from '#sdk'
import type { Capability, DatabaseListing } from './contract.ts'

/** Something that a search can find. */
export interface Entry {
  kind: 'method' | 'cell function' | 'database'
  name: string
  keywords: string
  /** What names an operation's database. */
  source?: string
  text: string
  isOff?: boolean
  capability: Capability
}

export function entriesOf(methods: MethodDescription[], listing: DatabaseListing | null): Entry[] {
  const names = new Set(methods.map(({ name }) => name))
  const operations = listing?.operations().filter(({ capability }) => names.has(capability.name)) ?? []
  const cellFunctions = listing && names.has(listing.method) ? listing.cellFunctions : []
  return [...methods.map(ofMethod), ...cellFunctions.map(ofFunction), ...operations.map(ofOperation)]
}

export function namesOf(entries: Entry[], kind: Entry['kind']): string[] {
  return [...new Set(entries.filter((entry) => entry.kind === kind).map(({ name }) => name))]
}

function ofMethod({ name, summary, description = '', input_schema, ...rest }: MethodDescription): Entry {
  const example = rest.example ?? `host.${name}(${(input_schema.required ?? []).join(', ')})`
  const capability = { name, summary, input_schema, example }
  return { kind: 'method', name, keywords: name, text: `${summary} ${description}`, capability }
}

function ofFunction({ name, summary, ...rest }: Capability): Entry {
  const capability = { name, summary: `${summary} Only in a cell.`, ...rest }
  return { kind: 'cell function', name, keywords: name, text: summary, capability }
}

function ofOperation({
  database,
  source,
  keywords,
  isOn,
  capability,
}: ReturnType<DatabaseListing['operations']>[number]): Entry {
  const text = capability.summary.replace(/^.*?\)\. /, '')
  return { kind: 'database', name: database, source, keywords, text, isOff: !isOn, capability }
}
