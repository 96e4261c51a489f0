import type { DatabaseListing } from 'labhost/plugins/capabilities/contract'
import { z } from '#sdk'
import type { Catalogue } from './catalogue.ts'

const everyRecord = 'host.science.iter("uniprot", "kinase", max_records=2000)'

/** Those of `science.py`. */
const cellFunctions = [
  {
    name: 'science.iter',
    summary: 'Iterate over all the records that a database search finds, through every page.',
    input_schema: z.toJSONSchema(
      z.object({
        database: z.string(),
        query: z.string(),
        max_records: z.int().optional(),
        filters: z.record(z.string(), z.unknown()).optional(),
        cursor: z.string().optional().describe('The cursor of a HostError, to go on from the page that failed.'),
      }),
    ),
    example: `for record in ${everyRecord}: ...`,
  },
  {
    name: 'science.to_df',
    summary: 'Turn a search result, or any records, into a table: a pandas DataFrame.',
    input_schema: z.toJSONSchema(z.object({ records: z.unknown() })),
    example: `host.science.to_df(${everyRecord})`,
  },
]

/** A database that is off is listed too, with the way to turn it on. */
export function listingOf({ all, enabled }: Catalogue): DatabaseListing {
  const databases = all.map((connector) => {
    const { id, source, summary, domain, type, flag, probe } = connector
    const off = enabled.includes(connector) ? '' : ` It is off until labhost is started with --flag ${flag}.`
    return {
      id,
      // "ClinicalTrials" is also two words.
      keywords: `${id} ${source.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')} ${domain} ${type}`,
      summary: `The database "${id}" (${source}). ${summary}${off}`,
      example: `host.science.search("${id}", ${JSON.stringify(probe.query)})`,
    }
  })
  return { method: 'science.search', databases, cellFunctions }
}
