import { connectorsOf } from '../../../plugins/science/check/fixtures.ts'
import { describeDatabase, describeOperations } from '../../../plugins/science/descriptions.ts'
import science from '../../../plugins/science/index.ts'
import { readings } from '../recordings.ts'
import { code, plain, table } from './markdown.ts'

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

function section(connector) {
  const { id, source, summary, licence, formats } = describeDatabase(connector)
  const { flag, rate, key, paging } = connector
  const facts = [
    `${source}${flag ? `, with \`--flag ${flag}\`` : ''}. ${plain(summary)}`,
    `Licence: ${licence}.`,
    `Requests per second: ${Number(rate.perSecond.toPrecision(2))}${key?.perSecond ? `, or ${key.perSecond} with ${code(key.variable)}` : ''}.`,
    paging?.reach && `It serves only the first ${paging.reach.toLocaleString('en')} hits.`,
    formats.length > 0 && `Downloads: ${formats.map(code).join(', ')}.`,
  ]
  const rows = describeOperations(connector).map(({ name, summary, input_schema }) => [
    code(`${id}.${name}(${Object.keys(input_schema.properties ?? {}).join(', ')})`),
    name === 'search' ? 'A page of hits.' : plain(summary),
    evidenceFor(id, name),
  ])
  return [`## ${id}`, facts.filter(Boolean).join(' '), table(['Operation', 'Gives', 'Has met a real response'], rows)]
}

export const databases = () => [
  '# Databases and their operations',
  'In a cell, each is `host.science.DATABASE.OPERATION(...)`, and `help()` on it explains its arguments. [Get data](../databases.md) says what they share.',
  'The last column is "Yes" if the operation has read records from a response that was recorded from the live service. "In part" means only an error, an empty answer, an earlier request of its chain, or one record where it asks for a batch. "No" means only a synthetic body. None has been run against a live server.',
  ...connectorsOf(science)
    .toSorted((one, other) => one.id.localeCompare(other.id))
    .flatMap(section),
]
