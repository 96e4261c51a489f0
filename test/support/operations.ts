import { join } from 'node:path'
import { connectorsOf } from '../../plugins/science/check/fixtures.ts'
import { describeOperations } from '../../plugins/science/descriptions.ts'
import science from '../../plugins/science/index.ts'
import { checkout } from './cli.ts'
import { readings } from './recordings.ts'

export const operationsFile = join(checkout, 'docs/databases.md')
export const schemaFile = join(checkout, 'plugins/science/connector.schema.json')

/** The corpus has only single records for these, which their batch lookups are not sent. */
const fetchedSingly = ['uniprot', 'pdb', 'ensembl', 'chembl', 'clinicaltrials']

function evidenceFor(database: string, operation: string): string {
  const isInCode = science.contributes.some(({ id }) => id === database) && /^(search|fetch)$/.test(operation)
  if (isInCode) return operation === 'fetch' && fetchedSingly.includes(database) ? 'In part' : 'Yes'
  const met = readings.filter(([, reading]) => reading.operation === `${database}/${operation}`)
  const hasRecords = ([name, { error, endpoint }]) =>
    !error && !endpoint && !/empty|_found|no_matches|unknown_200/.test(name)
  return met.some(hasRecords) ? 'Yes' : met.length > 0 ? 'In part' : 'No'
}

export function operationsReference(): string {
  const cell = (text: string) => text.replace(/[|*<_]/g, '\\$&')
  const sections = connectorsOf(science)
    .toSorted((one, other) => one.id.localeCompare(other.id))
    .flatMap((connector) => [
      `## ${connector.id}`,
      `${connector.source}${connector.flag ? `, with \`--flag ${connector.flag}\`` : ''}. Licence: ${connector.licence}.`,
      [
        '| Operation | Gives | Has met a real response |',
        '| --- | --- | --- |',
        ...describeOperations(connector).map(({ name, summary, input_schema }) => {
          const call = `${connector.id}.${name}(${Object.keys(input_schema.properties ?? {}).join(', ')})`
          return `| \`${call}\` | ${cell(summary)} | ${evidenceFor(connector.id, name)} |`
        }),
      ].join('\n'),
    ])
  const opening = [
    '<!-- Written by "npm run generate -- databases". -->',
    '# Databases and their operations',
    'In a cell, each is `host.science.DATABASE.OPERATION(...)`, and `help()` on it explains its arguments. [Science databases](science.md) says what they share.',
    'The last column is "Yes" if the operation has read records from a response that was recorded from the live service. "In part" means only an error, an empty answer, an earlier request of its chain, or one record where it asks for a batch. "No" means only a synthetic body. None has been run against a live server.',
  ]
  return `${[...opening, ...sections].join('\n\n')}\n`
}
