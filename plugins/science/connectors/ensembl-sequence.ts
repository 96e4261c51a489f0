// Ensembl's FASTA files. Asked for no type, or one that a feature lacks, it sends another sequence with no word.
import { HostError } from '#sdk'
import type { Doc, Download, DownloadRequest } from '../contract.ts'

type SequenceType = 'cdna' | 'cds' | 'protein' | 'genomic'
type Asked = DownloadRequest<'lookup'>

/** The sequences of each kind of feature. `fasta` is the first. */
const typesOf: Record<string, SequenceType[]> = {
  Gene: ['genomic'],
  Exon: ['genomic'],
  Transcript: ['cdna', 'cds', 'protein', 'genomic'],
  Translation: ['protein'],
}
const kindsByLetter: Record<string, string> = { G: 'Gene', E: 'Exon', T: 'Transcript', P: 'Translation' }

export function sequenceDownload(wanted?: SequenceType): Download<'lookup'> {
  return {
    url: 'https://rest.ensembl.org/sequence/id/{id}?content-type=text/x-fasta',
    extension: wanted && `${wanted}.fasta`,
    begins: /^>.*\n[A-Za-z]/,
    notFound: /ID '[^']*' not found|No sequences returned/,

    async query(asked) {
      const kind = await kindOf(asked)
      const types = typesOf[kind] ?? ['genomic']
      if (!wanted || types.includes(wanted)) return { type: wanted ?? types[0] }
      throw new HostError(
        'invalid_input',
        `${asked.id} is of the type ${kind}, which has only the sequence "${types}". For "${wanted}", give the id of a transcript: science.fetch shows a gene's canonical_transcript and a protein's parent.`,
      )
    },

    identify(head, askedId) {
      const [, id, version] = /^>(ENS[A-Z]+\d+)(\.\d+)?/.exec(head) ?? []
      // A transcript's protein goes by an id of its own.
      if (wanted === 'protein' && kindIn(askedId) !== 'Translation') return {}
      return { id, versionedId: version && `${id}${version}` }
    },

    async sequenceLength({ id, request, query: { type } }) {
      const query = { expand: type === 'genomic' ? undefined : 1 }
      const feature = (await request('lookup', { query, json: { ids: [id] } })).body.at('*')
      const translation = feature.has('Translation') ? feature.at('Translation') : feature
      if (type === 'protein') return translation.number('length')
      const pieces = type === 'genomic' ? [feature] : feature.all('Exon[]')
      return pieces.reduce((sum, piece) => sum + overlap(piece, type === 'cds' ? translation : feature), 0)
    },
  }
}

function kindIn(id: string): string | undefined {
  return kindsByLetter[/^ENS[A-Z]*([A-Z])\d{11}$/.exec(id)?.[1] ?? '']
}

/** The ids that other databases gave, such as FBtr0070000, follow no one pattern. */
async function kindOf({ id, request }: Asked): Promise<string> {
  const spelled = kindIn(id)
  if (spelled) return spelled
  const feature = (await request('lookup', { json: { ids: [id] } })).body.at('*')
  if (!feature.has()) throw new HostError('not_found', `Ensembl has no ${id}. Check the id with science.fetch.`)
  const kind = feature.text('object_type')
  if (!kind) throw new Error(`it does not say what ${id} is`)
  return kind
}

function overlap(...spans: Doc[]): number {
  const start = Math.max(...spans.map((span) => span.number('start') ?? Number.POSITIVE_INFINITY))
  const end = Math.min(...spans.map((span) => span.number('end') ?? 0))
  return Math.max(0, end - start + 1)
}
