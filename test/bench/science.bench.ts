import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { createMirroredHost, type MirrorReply, type MirrorRequest, startMirror } from 'labhost/testing'
import { type Benchmark, type Comparison, python, withHost } from './benchmark.ts'

const idCount = 1000

interface Upstream {
  /** The most ids that it takes at once. A request with more is refused, as it would be live. */
  cap: number
  id(index: number): string
  body(ids: string[]): unknown
}

const keyed = (ids: string[], row: (id: string) => object): object => Object.fromEntries(ids.map((id) => [id, row(id)]))
const elements = (ids: string[], element: (id: string) => string): string => ids.map(element).join('')

const upstreams: Record<string, Upstream> = {
  uniprot: {
    cap: 1000,
    id: (n) => `P${10_000 + n}`,
    body: (ids) => ({ results: ids.map((id) => ({ primaryAccession: id })) }),
  },
  // It takes 1,000, but its own client sends this many, since more time out.
  pdb: {
    cap: 300,
    id: (n) => `${7000 + n}`,
    body: (ids) => ({ data: { entries: ids.map((id) => ({ rcsb_id: id })) } }),
  },
  ensembl: { cap: 1000, id: (n) => `ENSG${1e10 + n}`, body: (ids) => keyed(ids, (id) => ({ id })) },
  chembl: {
    cap: 1000,
    id: (n) => `CHEMBL${1 + n}`,
    body: (ids) => ({ molecules: ids.map((id) => ({ molecule_chembl_id: id })) }),
  },
  pubchem: {
    cap: Number.POSITIVE_INFINITY,
    id: (n) => `${100_000 + n}`,
    body: (ids) => ({ PropertyTable: { Properties: ids.map((id) => ({ CID: Number(id), Title: id })) } }),
  },
  arxiv: {
    cap: 2000,
    id: (n) => `2104.${10_000 + n}`,
    body: (ids) => `<feed>${elements(ids, (id) => `<entry><id>http://arxiv.org/abs/${id}v1</id></entry>`)}</feed>`,
  },
  openalex: { cap: 100, id: (n) => `W${1 + n}`, body: (ids) => ({ results: ids.map((id) => ({ id })) }) },
  clinvar: { cap: 500, id: (n) => `${100_000 + n}`, body: (ids) => ({ result: keyed(ids, (uid) => ({ uid })) }) },
  pubmed: {
    cap: 10_000,
    id: (n) => `${100_000 + n}`,
    body: (ids) =>
      `<PubmedArticleSet>${elements(ids, (id) => `<PubmedArticle><MedlineCitation><PMID>${id}</PMID></MedlineCitation></PubmedArticle>`)}</PubmedArticleSet>`,
  },
  // It documents no cap and takes no POST. This is what fits in a URL of 8 KB.
  clinicaltrials: {
    cap: 650,
    id: (n) => `NCT${1e7 + n}`,
    body: (ids) => ({ studies: ids.map((nctId) => ({ protocolSection: { identificationModule: { nctId } } })) }),
  },
}

async function countRequests(): Promise<Comparison[]> {
  const host = await createMirroredHost(() => undefined, { flags: ['stage10'] })
  const comparisons: Comparison[] = []
  try {
    for (const [database, { cap, id, body }] of Object.entries(upstreams)) {
      const ids = Array.from({ length: idCount }, (_, index) => id(index))
      host.answerWith((request) => {
        const words = new Set(decodeURIComponent(`${request.url.search} ${request.body}`).split(/[^\w.]+/))
        const asked = ids.filter((each) => words.has(each))
        const answer = body(asked)
        return asked.length > cap
          ? { status: 400 }
          : { body: typeof answer === 'string' ? answer : JSON.stringify(answer) }
      })
      const { count } = await host.call<{ count: number }>('science.fetch', { database, ids })
      if (count !== idCount) throw new Error(`${database} gave ${count} of ${idCount} records.`)
      comparisons.push({
        work: `Fetching 1,000 ids from ${database}`,
        beside: 'the fewest allowed',
        measured: host.mirror.requests.length,
        baseline: Math.max(1, Math.ceil(idCount / cap)),
        unit: 'requests',
        atMost: 1,
      })
    }
  } finally {
    await host.close()
  }
  return comparisons
}

function endlessProteins({ url }: MirrorRequest): MirrorReply {
  const [start = 0, size = 0] = ['cursor', 'size'].map((name) => Number(url.searchParams.get(name)))
  const results = Array.from({ length: size }, (_, index) => ({
    entryType: 'UniProtKB unreviewed (TrEMBL)',
    primaryAccession: `A0A${1e6 + start + index}`,
    uniProtkbId: `A0A${1e6 + start + index}_HUMAN`,
    organism: { scientificName: 'Homo sapiens', taxonId: 9606 },
    proteinDescription: {
      recommendedName: { fullName: { value: `Receptor protein-tyrosine kinase ${start + index}` } },
    },
    genes: [{ geneName: { value: `GENE${start + index}` } }],
    sequence: { length: 1210 },
  }))
  const link = `<${url.origin}${url.pathname}?cursor=${start + size}>; rel="next"`
  return { headers: { link, 'x-total-results': '1000000' }, body: JSON.stringify({ results }) }
}

/** Prints this process's peak resident memory, in MB, after a cell has iterated. The cache is on. */
async function iterate(records: number, mirror: string): Promise<void> {
  const options = { science: { mirror, requestsPerSecond: { uniprot: 1000 } } }
  await withHost({ options }, async (host) => {
    const cell = await host.run(
      `assert sum(1 for _ in host.science.iter("uniprot", "kinase", ${records})) == ${records}`,
    )
    if (cell.status !== 'ok') throw new Error(JSON.stringify(cell.outputs))
    console.log(process.resourceUsage().maxRSS / 1024)
  })
}

/** A peak cannot be reset, so each side gets a host process of its own. The mirror stays in this one. */
async function compareMemory(): Promise<Comparison> {
  const mirror = await startMirror(endlessProteins)
  const peak = async (records: number): Promise<number> => {
    const args = [...process.execArgv, thisFile, String(records), mirror.url]
    const env = { ...process.env, LABHOST_TEST_PYTHON: python }
    return Number((await promisify(execFile)(process.execPath, args, { env })).stdout)
  }
  try {
    const sides = { measured: await peak(100_000), baseline: await peak(10_000) }
    return {
      work: "The host's peak memory over 100,000 records",
      beside: 'over 10,000',
      ...sides,
      unit: 'MB',
      atMost: 1.5,
    }
  } finally {
    await mirror.close()
  }
}

const thisFile = fileURLToPath(import.meta.url)
const [, script, records, mirror] = process.argv
if (script === thisFile && mirror) await iterate(Number(records), mirror)

const benchmark: Benchmark = async () => [...(await countRequests()), await compareMemory()]

export default benchmark
