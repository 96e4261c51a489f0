import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { defineMethod, definePlugin, z } from 'labhost'
import data from 'labhost/plugins/data'
import { artifactStore } from 'labhost/plugins/data/contract'
import files from 'labhost/plugins/files'
import { beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { sharedHost } from '../support/host.ts'

const cellCount = 5000
const retrieval = { database: 'uniprot', query: 'EGFR', retrieved_at: 17, responses: [], response_sha256: 'ab' }
const retriever = definePlugin({
  id: 'retriever',
  apiVersion: 1,
  needs: { artifactStore },
  methods: {
    retrieve: defineMethod({
      name: 'retrieve',
      summary: 'Saves a version with a retrieval.',
      input: z.strictObject({ input_version_ids: z.array(z.string()).default([]) }),
      output: z.object({ version_id: z.string() }),
      policy: { effect: 'store', default: 'allow' },
    }),
  },
  activate: ({ needs }) => ({
    retrieve: (input, call) => needs.artifactStore.save(call, Buffer.from('x'), { filename: 'x', retrieval, ...input }),
  }),
})
const host = sharedHost({ plugins: [files, data, retriever] })

beforeAll(async () => {
  const stranger = await host.openSession({ project: 'elsewhere' })
  const store = new Sqlite(join(host.settings.dataDir, 'labhost.db'))
  const add = store.prepare(
    `INSERT INTO kernel_cells (cell_id, session_id, frame_id, status, truncated, created_at, updated_at, code, notices,
       files_written, outputs) VALUES (:id, :session, :session, :status, 0, :n, 0, :code, '[]', '["a.csv"]', :outputs)`,
  )
  const stream = (name: string, text: string) => ({ output_type: 'stream', name, text })
  store.transaction(() => {
    for (let n = 0; n < cellCount; n++) {
      const outputs = JSON.stringify([stream('stdout', 'row '), stream('stderr', 'noise'), stream('stdout', `${n}é`)])
      const cell = { n, outputs, status: n % 2 ? 'error' : 'ok' }
      add.run({ ...cell, id: `cell_${n}`, session: host.session.id, code: `x = ${n}` })
      add.run({ ...cell, id: `private_${n}`, session: stranger.id, code: 'private' })
    }
  })()
  store.close()
})

/** Counts the rows that this process reads from the store from now on. */
function countRows() {
  const statement = Object.getPrototypeOf(new Sqlite(':memory:').prepare('SELECT 1'))
  const spies = ['get', 'all'].map((name) => vi.spyOn(statement, name))
  onTestFinished(() => void vi.restoreAllMocks())
  return () => spies.flatMap(({ mock }) => mock.results.flatMap(({ value }) => value)).length
}

test.each([
  ['query', { sql: 'select count(*) as n from cells' }, [{ n: cellCount }]],
  ['query', { sql: 'select status, cell_count from frames' }, [{ status: 'failed', cell_count: cellCount }]],
  ['frames', { pattern: '^row 4999é$' }, { total: 1, frames: [{ cell_count: cellCount }] }],
  ['frames', { pattern: 'private|noise' }, { total: 0 }],
])('the host itself reads no cell for %s %j', async (method, input, expected) => {
  const rowsRead = countRows()
  expect(await host.call(method, input)).toMatchObject(expected)
  expect(rowsRead()).toBeLessThan(100)
})

test('a column has its values however a query comes to read it', async () => {
  const readings = {
    star: `SELECT stdout FROM (SELECT * FROM cells LIMIT 1 OFFSET 7)`,
    tested: 'SELECT count(*) FROM cells WHERE files_written IS NOT NULL',
    joined: 'SELECT count(*) FROM cells NATURAL JOIN (SELECT 4000 AS created_at)',
    indexed: 'SELECT count(*) FROM cells a JOIN cells b ON a.code = b.code',
    windowed: 'SELECT max(cell_id) OVER (PARTITION BY status) FROM cells LIMIT 1',
  }
  const sql = `SELECT ${Object.entries(readings).map(([name, reading]) => `(${reading}) AS ${name}_`)}`
  expect((await host.call('query', { sql, df: true })).rows).toEqual([['row 7é', cellCount, 1, cellCount, 'cell_999']])
})

test("versions, edges and retrievals are the session's own", async () => {
  const twoVersions = async ({ call }) => {
    const { version_id } = await call('retrieve')
    return [version_id, (await call('retrieve', { input_version_ids: [version_id] })).version_id]
  }
  const [first, second] = await twoVersions(host)
  await twoVersions(await host.openSession())
  const rows = (table: string) => host.call('query', { sql: `SELECT * FROM ${table}` })
  expect(await rows('my_artifacts')).toMatchObject([{ version_id: second, number: 2, has_snapshot: 1, source: null }])
  expect(await rows('my_lineage_edges')).toEqual([
    { version_id: second, input_version_id: first, basis: 'declared', inferred: 0 },
  ])
  const { responses: _, ...facts } = retrieval
  expect(await rows('my_retrievals')).toEqual(
    [first, second].map((version_id) => ({ version_id, cell_id: null, inferred: 0, ...facts })),
  )
})
