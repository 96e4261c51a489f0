import { bundled } from 'labhost/plugins'
import { expect, test } from 'vitest'
import { sharedHost } from '../../test/support/host.ts'
import { questions } from '../../test/support/questions.ts'

const host = sharedHost({ plugins: bundled })

async function search(query: string) {
  const notices: string[] = []
  const hits = await host.call('search_capabilities', { query }, { onNotice: ({ message }) => notices.push(message) })
  return { hits, notices }
}

test.each([
  ['pubmed literature', 'host.science.pubmed.'],
  ['UniProt human TP53 sequence', 'host.science.uniprot.search('],
  ['clinical trials', 'host.science.clinicaltrials.search('],
  ['chemical compounds', 'host.science.pubchem.search('],
  ['iterate over all pages', 'host.science.iter('],
  ['result to a dataframe', 'host.science.to_df('],
  ['save an artifact', 'host.save_artifact('],
  ['install packages', 'host.kernel.install('],
])('"%s" finds %s', async (query, example) => {
  const { hits, notices } = await search(query)
  expect(hits[0].example).toContain(example)
  expect(notices).toEqual([])
})

test('for at least 36 of 40 questions, the right operation is in the top three', async () => {
  const missed = []
  for (const [question, ...answers] of questions) {
    const top = (await search(question)).hits.slice(0, 3)
    if (!top.some(({ database, operation }) => answers.includes(`${database}/${operation}`))) missed.push(question)
  }
  expect(questions).toHaveLength(40)
  expect(missed.length, missed.join('\n')).toBeLessThanOrEqual(4)
})

test('a database that is off says how to turn it on', async () => {
  expect((await search('pubmed')).hits[0].summary).toContain('--flag stage10')
})

test('where there is no such thing, it says so, and names the databases', async () => {
  expect(await search('weather forecast tomorrow')).toEqual({
    hits: [],
    notices: [expect.stringMatching(/^No method or database matches.*uniprot/)],
  })
})

test('the functions that only a cell has are listed', async () => {
  expect((await host.call('capabilities')).cell_functions).toEqual(['science.iter', 'science.to_df'])
})
