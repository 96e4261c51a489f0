import type { DatabaseListing } from 'labhost/plugins/capabilities/contract'
import { z } from '#sdk'
import type { Catalogue } from './catalogue.ts'
import { describeOperations } from './descriptions.ts'
import type { Connector } from './kit/connector.ts'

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

export function listingOf(catalogue: Catalogue): DatabaseListing {
  const known = new WeakMap<Connector, ReturnType<DatabaseListing['operations']>>()

  /** A database that is off is listed too, with the way to turn it on. */
  function operationsOf(connector: Connector): ReturnType<DatabaseListing['operations']> {
    const { id, source, domain, type, flag } = connector
    const off = catalogue.isOn(connector) ? '' : ` It is off until labhost is started with --flag ${flag}.`
    const listed = describeOperations(connector).map(({ name, summary, keywords = '', input_schema, example }) => ({
      database: id,
      // "ClinicalTrials" is also two words.
      source: `${id} ${source.replace(/(?<=[a-z])(?=[A-Z])/g, ' ')} ${domain}`,
      keywords: `${name} ${keywords} ${name === 'search' || name === 'fetch' ? type : ''}`,
      isOn: off === '',
      capability: {
        name: name === 'search' || name === 'fetch' ? `science.${name}` : 'science.run',
        summary: `The operation "${name}" of the database "${id}" (${source}). ${summary}${off}`,
        database: id,
        operation: name,
        input_schema,
        example,
      },
    }))
    known.set(connector, listed)
    return listed
  }
  return {
    method: 'science.search',
    operations: () => catalogue.all.flatMap((connector) => known.get(connector) ?? operationsOf(connector)),
    cellFunctions,
  }
}
