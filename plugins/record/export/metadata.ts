import type { Digest } from '#lib/hash'
import { clip } from '#lib/wording'
import { type Manifest, names } from '../format.ts'
import type { History } from './history.ts'
import type { Sources } from './sources.ts'

/** An entry of the zip. */
export interface Packed extends Digest {
  entry: string
  description: string
  contentType?: string | null
}

const profile = 'https://w3id.org/ro/wfrun/process/0.5'
const failuresNamed = 20
const ref = (id: string): { '@id': string } => ({ '@id': id })
const iso = (epochMs: number): string => new Date(epochMs).toISOString()

/** RO-Crate 1.1 metadata, in which the session is one run of its notebook. */
export function describeCrate(manifest: Manifest, history: History, packed: Packed[], sources: Sources): object {
  const { session, environment, inputs, artifacts, outputs, programs, locks } = manifest
  const cells = history.cellsOf(session.id)
  const [first, last] = [cells[0], cells.at(-1)]
  const title = `labhost session ${session.name ?? session.id}`
  const entriesOf = (files: { sha256: string | null }[]): object[] => {
    const wanted = new Set(files.map(({ sha256 }) => sha256))
    return packed.filter(({ sha256 }) => wanted.has(sha256)).map(({ entry }) => ref(entry))
  }
  const conda = locks.slice(0, 1).flatMap((lock) => [...lock.conda, ...lock.conda_added])
  const versions = {
    ...Object.fromEntries(conda.map(({ name, version }) => [name, version])),
    ...environment?.packages,
  }
  const software = [
    ...Object.entries({ ...(environment && { Python: environment.python }), ...versions }).map(([name, version]) => ({
      '@id': `#software/${encodeURIComponent(name)}`,
      '@type': 'SoftwareApplication',
      name,
      version,
    })),
    ...programs.map(({ name, sha256 }) => ({
      '@id': `#program/${sha256.slice(0, 16)}/${encodeURIComponent(name)}`,
      '@type': 'SoftwareApplication',
      name,
      sha256,
    })),
  ]
  const cited = [
    ...new Map(inputs.filter(({ is_cited }) => is_cited).map((input) => [input.sha256, input])).values(),
  ].map(({ path, sha256, bytes }) => ({
    '@id': `#cited/${sha256}`,
    '@type': 'CreativeWork',
    name: path,
    description: 'Mounted data, which is not in the crate',
    size: String(bytes),
    sha256,
  }))
  const asCode = {
    '@type': ['File', 'SoftwareSourceCode'],
    programmingLanguage: 'Python',
    softwareRequirements: software.map((each) => ref(each['@id'])),
  }

  return {
    '@context': ['https://w3id.org/ro/crate/1.1/context', { sha256: 'https://w3id.org/ro/terms/workflow-run#sha256' }],
    '@graph': [
      {
        '@id': names.metadata,
        '@type': 'CreativeWork',
        conformsTo: ref('https://w3id.org/ro/crate/1.1'),
        about: ref('./'),
      },
      {
        '@id': './',
        '@type': 'Dataset',
        conformsTo: ref(profile),
        name: title,
        description:
          'The cells of a session, with all that they read and made. "labhost replay" runs them again offline.',
        datePublished: iso(Date.now()),
        license: 'No licence is stated. Each input and upstream response keeps the terms of its source.',
        mainEntity: ref(names.notebook),
        mentions: ref('#run'),
        ...(sources.entities.size > 0 && { isBasedOn: [...sources.entities.keys()].map(ref) }),
        hasPart: packed.map(({ entry }) => ref(entry)),
      },
      { '@id': profile, '@type': 'CreativeWork', name: 'Process Run Crate', version: '0.5' },
      {
        '@id': '#run',
        '@type': 'CreateAction',
        name: `Run of ${title}`,
        description: `${cells.length} cells, of which ${cells.filter(({ status }) => status !== 'ok').length} did not succeed.`,
        ...outcomeOf(history, cells),
        instrument: ref(names.notebook),
        ...(first && last && { startTime: iso(first.began_at), endTime: iso(last.updated_at) }),
        object: [
          ...entriesOf([...inputs, ...artifacts.filter(({ origin }) => origin === 'given')]),
          ...cited.map((each) => ref(each['@id'])),
        ],
        result: entriesOf([
          ...outputs.filter(({ is_final }) => is_final),
          ...artifacts.filter(({ origin }) => origin !== 'given'),
        ]),
      },
      ...packed.map(({ entry, description, contentType, sha256, bytes }) => ({
        '@id': entry,
        '@type': 'File',
        name: description.replace(/,$/, ''),
        encodingFormat: contentType ?? 'application/octet-stream',
        contentSize: String(bytes),
        sha256,
        ...(entry === names.notebook && asCode),
      })),
      ...software,
      ...cited,
      ...sources.entities.values(),
    ],
  }
}

/** With no `actionStatus`, the profile has a reader assume success. */
function outcomeOf(history: History, cells: ReturnType<History['cellsOf']>): object {
  const failed = [...cells.entries()].filter(([, { status }]) => status !== 'ok')
  if (failed.length === 0) return { actionStatus: 'http://schema.org/CompletedActionStatus' }
  const lines = failed.slice(0, failuresNamed).map(([index, cell]) => {
    const raised = history.whole(cell).outputs.findLast((output) => output.output_type === 'error')
    const reason = raised ? ` ${clip(`${raised.ename}: ${raised.evalue}`, 500)}` : ''
    return `Cell ${index + 1} ended as "${cell.status}".${reason}`
  })
  if (failed.length > failuresNamed) lines.push(`${failed.length - failuresNamed} more cells did not succeed.`)
  return { actionStatus: 'http://schema.org/FailedActionStatus', error: lines.join('\n') }
}
