import type { MethodDescription } from '#sdk'
import type { Capability, DatabaseListing } from './contract.ts'

/** Something that a search can find. */
export interface Entry {
  kind: 'method' | 'cell function' | 'database'
  name: string
  keywords: string
  text: string
  capability: Capability
}

export function entriesOf(methods: MethodDescription[], listing: DatabaseListing | null): Entry[] {
  const search = methods.find(({ name }) => name === listing?.method)
  const forDatabases =
    listing && search
      ? [...listing.cellFunctions.map(ofFunction), ...listing.databases.map((each) => ofDatabase(each, search))]
      : []
  return [...methods.map(ofMethod), ...forDatabases]
}

export function namesOf(entries: Entry[], kind: Entry['kind']): string[] {
  return entries.filter((entry) => entry.kind === kind).map(({ name }) => name)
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

/** A database is found as the search of it. */
function ofDatabase(
  { id, keywords, summary, example }: DatabaseListing['databases'][number],
  { name, input_schema }: MethodDescription,
): Entry {
  return { kind: 'database', name: id, keywords, text: summary, capability: { name, summary, input_schema, example } }
}
