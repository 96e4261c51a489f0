import { definePlugin, z } from 'labhost'
import science from 'labhost/plugins/science'
import { defineConnector } from 'labhost/plugins/science/contract'
import { checkConnectors, createMirroredHost, fixtureReplies } from 'labhost/testing'
import { afterAll, describe, expect, onTestFinished, test } from 'vitest'
import { tempFolder } from '../../test/support/host.ts'

const fixtures = fixtureReplies(science, new URL('./fixtures', import.meta.url))
const host = await createMirroredHost(fixtures, { flags: ['stage10'] })
afterAll(() => host.close())

async function diagnose(database, answer) {
  host.answerWith(answer)
  return (await host.call('science.canary', { databases: [database] })).connectors[0]
}

const changed = (from, to) => (request) => ({ body: fixtures(request).body.replaceAll(from, to) })

describe('the canary', () => {
  test.each([
    ['pubchem', '"ConnectivitySMILES"', '"RenamedSMILES"', 'degraded', 'Properties[].ConnectivitySMILES'],
    ['pubchem', '"Aspirin"', '""', 'degraded', 'Properties[].Title'],
    ['pubchem', '"180.16"', 'null', 'degraded', 'Properties[].MolecularWeight'],
    ['pubchem', '"180.16"', '0', 'ok', '2244'],
    ['pubchem', '"Aspirin"', 'false', 'ok', '2244'],
    ['pubchem', '2244', '2245', 'drift', 'no longer finds 2244'],
    ['pdb', '"rcsb_id"', '"id"', 'drift', 'data.entries[].rcsb_id (in "entries")'],
    ['arxiv', 'id>', 'identifier>', 'drift', 'feed.entry[].id'],
    ['pubmed', 'PMID', 'Id', 'drift', 'PMID (in "articles")'],
    ['pubmed', 'AbstractText', 'Text', 'degraded', 'Abstract.AbstractText'],
  ])('%s with %s as %s is %s', async (database, from, to, status, message) => {
    expect(await diagnose(database, changed(from, to))).toMatchObject({
      status,
      message: expect.stringContaining(message),
    })
  })

  test.each([
    [{ status: 503 }, 'unreachable'],
    [{ status: 429 }, 'unreachable'],
    [{ status: 404, body: '<html>Not found</html>' }, 'drift'],
    [{ status: 404, body: 'Not found' }, 'drift'],
    [{ body: '<html>Maintenance</html>' }, 'unreachable'],
    [{ status: 400, body: '{"Fault": {"Message": "Invalid property"}}' }, 'drift'],
  ])('%j is %s', async (reply, status) => {
    expect(await diagnose('pubchem', () => reply)).toMatchObject({ status, missing: { required: [] } })
  })
})

describe('the offline check', () => {
  const [{ value: uniprot }] = science.contributes
  const body = '{"rows": [{"id": "P00533", "name": "A"}]}'
  const read = async ({ request }) =>
    (await request('list')).body
      .all('rows[]')
      .map((row) => ({ id: row.text('id'), title: row.text('name'), attributes: {} }))
  const connector = (paths, more = {}) =>
    defineConnector({
      ...uniprot,
      id: 'mine',
      probe: { query: 'q', id: 'P00533' },
      endpoints: { list: { url: 'https://rest.uniprot.org/list', ...paths } },
      search: async (asked) => ({ rows: await read(asked) }),
      fetch: read,
      fetchRetired: undefined,
      ...more,
    })

  async function problems(contribution, files = { 'mine/list.json': body }) {
    const plugin = definePlugin({ id: 'mine', apiVersion: 1, contributes: [contribution] })
    return (await checkConnectors(plugin, tempFolder(files))).flatMap(({ claim, problem }) =>
      problem ? `${claim}. ${problem}` : [],
    )
  }

  test('passes a true manifest', async () => {
    expect(await problems(connector({ required: ['rows[].id'], expected: ['rows[].name'] }))).toEqual([])
  })

  test.each([
    [{ required: ['rows[].id', 'rows[].name'] }, {}, /rows\[\].name is required. Records still come/],
    [
      { required: ['rows[]'], expected: ['rows[].id'] },
      {},
      /rows\[\].id is expected. Without it, search gives no records/,
    ],
    [{ required: ['rows[].id', 'rows[].size'] }, {}, /Lost required rows\[\].size/],
    [{ required: ['rows[].id'] }, { probe: { query: 'q', id: 'P04637' } }, /no longer finds P04637/],
    [{ required: ['rows[].id'] }, { parseId: () => undefined }, /parseId does not accept/],
    [{ required: ['rows[].id'] }, { fetch: () => null.rows }, /reading it failed/],
  ])('fails %j %j', async (paths, more, problem) => {
    expect(await problems(connector(paths, more))).toEqual([expect.stringMatching(problem)])
  })

  test('a connector in code may have only operations', async () => {
    const operation = {
      summary: 'Those of a group.',
      input: { group: z.string() },
      probe: { input: { group: 'a' }, id: 'P00533' },
      run: async (asked) => ({ rows: await read(asked), unmapped: [asked.input.group] }),
    }
    const only = {
      search: undefined,
      fetch: undefined,
      probe: undefined,
      downloads: {},
      operations: { members: operation },
    }
    const contribution = connector({ required: ['rows[].id'] }, only)
    expect(await problems(contribution)).toEqual([])
    const plugins = [definePlugin({ id: 'mine', apiVersion: 1, contributes: [contribution] })]
    const mine = await createMirroredHost(() => ({ body }), { plugins })
    onTestFinished(() => mine.close())
    const result = await mine.call('science.run', { database: 'mine', operation: 'members', input: { group: 'b' } })
    expect(result).toMatchObject({ results: [{ id: 'P00533' }], unmapped: ['b'] })
    await expect(mine.call('science.search', { database: 'mine', query: 'q' })).rejects.toThrow(/members/)
  })

  test('names a missing fixture', async () => {
    expect(await problems(connector({ required: ['rows[].id'] }), {})).toEqual([
      expect.stringContaining('mine/list.json'),
    ])
  })

  test.each([
    [{ required: [] }, {}, /needs a required path/],
    [{ required: ['rows[0].id'] }, {}, /is not a path/],
    [{ required: ['id'], url: 'https://elsewhere.example/list' }, {}, /outside its "origins"/],
    [{ required: ['id'] }, { origins: ['http://rest.uniprot.org'] }, /https:\/\/host/],
    [{ required: ['id'] }, { batchSize: 0 }, /batchSize/],
    [{ required: ['id'] }, { id: 'My DB' }, /lower case/],
  ])('a manifest with %j %j does not load', (paths, more, problem) => {
    expect(() => connector(paths, more)).toThrow(problem)
  })
})
