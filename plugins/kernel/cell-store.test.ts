import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { expect, test } from 'vitest'
import { noticeKinds, tempFolder, testHost } from '../../test/support/host.ts'
import { restore } from '../../test/support/store/fixture.ts'

test('a cell that version 0.1.0 left running, in a session that nobody holds, is lost', async () => {
  const folder = tempFolder()
  restore('0.1.0', folder)
  const store = new Sqlite(join(folder, 'data', 'labhost.db'))
  const stranded = "UPDATE kernel_cells SET status = 'running' WHERE execution_count = 2 RETURNING cell_id"
  const cell_id = store.prepare(stranded).pluck().get()
  store.close()

  const session = await (await testHost({ dataDir: join(folder, 'data') })).resumeSession('study')
  expect((await session.call('kernel.cells')).cells.map(({ status }) => status)).toEqual(['lost', 'ok'])
  expect(noticeKinds(await session.call('kernel.result', { cell_id }))).toContain('lost')
})
