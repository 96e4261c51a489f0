import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createMirroredHost, type MirrorReply, type MirrorRequest, startMirror } from 'labhost/testing'
import type { Benchmark, Comparison } from './benchmark.ts'
import { type Served, withServer } from './served.ts'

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

/** The host's peak resident memory, in MB, once a cell has iterated. The cache is on. */
async function iterate({ open, run, pid }: Served, records: number): Promise<number> {
  await run(await open(), `assert sum(1 for _ in host.science.iter("uniprot", "kinase", ${records})) == ${records}`)
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1024
}

/** A peak cannot be reset, so each side gets a host of its own. */
async function compareMemory(): Promise<Comparison> {
  const mirror = await startMirror(endlessProteins)
  const folder = mkdtempSync(join(tmpdir(), 'labhost-bench-'))
  const config = join(folder, 'host.config.ts')
  const options = { science: { mirror: mirror.url, requestsPerSecond: { uniprot: 1000 } } }
  writeFileSync(config, `export default ${JSON.stringify({ options })}`)
  const peak = (records: number) => withServer((served) => iterate(served, records), ['--config', config])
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
    rmSync(folder, { recursive: true })
  }
}

const benchmark: Benchmark = async () => [...(await countRequests()), await compareMemory()]

export default benchmark
