import { hash } from 'node:crypto'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import science from 'labhost/plugins/science'
import { createMirroredHost, fixtureReplies } from 'labhost/testing'
import { afterAll, expect, test } from 'vitest'

const fixtures = fixtureReplies(science, new URL('./fixtures', import.meta.url))
const options = { science: { cacheSeconds: 60 } }
const host = await createMirroredHost(fixtures, { plugins: [files, data], flags: ['stage10'], options })
afterAll(() => host.close())

test.each(['clinvar', 'pubmed', 'clinicaltrials', 'uniprot'])(
  'a search of %s is kept as a version',
  async (database) => {
    const search = (query) => host.call('science.search', { database, query, limit: 1 })
    const lineage = ({ version_id }) => host.call('lineage', { version_id })
    const [found, again, other] = [await search('q'), await search('q'), await search('other')]
    const { provenance, results, version_id } = found

    const first = await lineage(found)
    expect(first.filename).toMatch(new RegExp(`^science-${database}-[0-9a-f]{16}\\.json$`))
    expect(first).toMatchObject({
      source: provenance,
      retrievals: [{ response_sha256: provenance.response_sha256, inferred: false }],
    })
    const { base64 } = await host.call('artifact_read', { version_id })
    expect(JSON.parse(Buffer.from(base64, 'base64').toString())).toMatchObject({
      query: 'q',
      endpoint: provenance.request_url,
      retrieved_at: provenance.retrieved_at,
      source_checksum: provenance.response_sha256,
      accessions: [results[0].id],
      result: { results },
    })
    expect(again.cached).toBe(true)
    expect(await lineage(again)).toMatchObject({ artifact_id: first.artifact_id, number: 2, checksum: first.checksum })
    expect((await lineage(other)).artifact_id).not.toBe(first.artifact_id)
  },
)

test('a download is kept as a version, and one that fails is not', async () => {
  const download = (id) => host.call('science.download', { database: 'uniprot', id, format: 'fasta' })
  const body = '>sp|P00533|EGFR_HUMAN\nMRPSG\n'
  host.answerWith(({ url }) => (url.pathname.includes('P00533') ? { body } : { status: 404 }))
  const { version_id, provenance } = await download('P00533')
  expect(await host.call('lineage', { version_id })).toMatchObject({
    path: 'P00533.fasta',
    checksum: hash('sha256', body),
    source: provenance,
  })
  await expect(download('P04637')).rejects.toMatchObject({ code: 'not_found' })
  expect(await host.call('artifacts', { search: 'fasta' })).toMatchObject({ count: 1 })
})

test('an integer past 2^53 keeps its digits in a result, in the cache and in its version', async () => {
  const big = 9007199254740993n
  host.answerWith(() => ({
    body: `{"results": [{"id": "W1", "cited_by_count": ${big}, "publication_year": "${big}"}]}`,
  }))
  const search = () => host.call('science.search', { database: 'openalex', query: 'big' })
  const [found, again] = [await search(), await search()]
  expect(found.results[0].attributes).toEqual({ cited_by_count: big, year: big })
  expect(again).toMatchObject({ cached: true, results: found.results })
  const { base64 } = await host.call('artifact_read', { version_id: found.version_id })
  expect(Buffer.from(base64, 'base64').toString()).toContain(`"cited_by_count":${big}`)

  host.answerWith(() => ({ body: `{"PropertyTable": {"Properties": [{"CID": ${big}}]}}` }))
  expect((await host.call('science.search', { database: 'pubchem', query: 'big' })).results[0].id).toBe(`${big}`)
})
