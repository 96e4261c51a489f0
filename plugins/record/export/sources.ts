import { z } from '#sdk'
import type { TapeEntry } from '../format.ts'

const Source = z.object({
  database: z.string(),
  source: z.string(),
  licence: z.string().optional(),
  cite: z.string().optional(),
  release: z.string().optional(),
})
const Answer = z.object({ result: z.object({ provenance: Source }) })

/** The databases that answered a session's calls, so that a crate credits them. */
export class Sources {
  readonly #byId = new Map<string, object>()

  note<Entry extends TapeEntry>(entry: Entry): Entry {
    const found = Answer.safeParse(entry.outcome).data?.result.provenance
    if (!found) return entry
    const { database, source, licence, cite, release } = found
    const id = ['#database', ...[database, release ?? []].flat().map(encodeURIComponent)].join('/')
    const terms = { license: licence, creditText: cite, version: release }
    this.#byId.set(id, { '@id': id, '@type': 'DataCatalog', name: source, ...terms })
    return entry
  }

  /** As entities of RO-Crate metadata, by id. */
  get entities(): ReadonlyMap<string, object> {
    return this.#byId
  }
}
