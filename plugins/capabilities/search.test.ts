import { bundled } from 'labhost/plugins'
import { expect, test } from 'vitest'
import { sharedHost } from '../../test/support/host.ts'

const host = sharedHost({ plugins: bundled })

async function search(query: string) {
  const notices: string[] = []
  const hits = await host.call('search_capabilities', { query }, { onNotice: ({ message }) => notices.push(message) })
  return { hits, notices }
}

test.each([
  ['pubmed literature', 'host.science.search("pubmed"'],
  ['UniProt human TP53 sequence', 'host.science.search("uniprot"'],
  ['clinical trials', 'host.science.search("clinicaltrials"'],
  ['chemical compounds', 'host.science.search("pubchem"'],
  ['iterate over all pages', 'host.science.iter('],
  ['result to a dataframe', 'host.science.to_df('],
  ['save an artifact', 'host.save_artifact('],
  ['install packages', 'host.kernel.install('],
])('"%s" finds %s', async (query, example) => {
  const { hits, notices } = await search(query)
  expect(hits[0].example).toContain(example)
  expect(notices).toEqual([])
})

test('a database that is off says how to turn it on', async () => {
  expect((await search('pubmed')).hits[0].summary).toContain('--flag stage10')
})

test('where there is no such thing, it says so, and names the databases', async () => {
  expect(await search('gene expression tissue')).toEqual({
    hits: [],
    notices: [expect.stringMatching(/^No method or database matches.*uniprot/)],
  })
})

test('the functions that only a cell has are listed', async () => {
  expect((await host.call('capabilities')).cell_functions).toEqual(['science.iter', 'science.to_df'])
})
