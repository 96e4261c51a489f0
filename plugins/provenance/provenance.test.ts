import { renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { defineMethod, definePlugin, z } from 'labhost'
import { expect, test } from 'vitest'
import { tempFolder, testHost } from '../../test/support/host.ts'
import { restore } from '../../test/support/store/fixture.ts'
import { workspaceFiles } from '../files/contract.ts'
import files from '../files/index.ts'
import kernel from '../kernel/index.ts'
import { provenance } from './contract.ts'

let work = () => {}
const user = definePlugin({
  id: 'user',
  apiVersion: 1,
  needs: { provenance, files: workspaceFiles },
  methods: {
    use: defineMethod({
      name: 'use',
      summary: "Runs a test's function with the services.",
      input: z.strictObject({}),
      output: z.unknown(),
      policy: { effect: 'store', default: 'allow' },
    }),
  },
  activate: ({ needs, secrets }) => ({ use: async (_, call) => (await work({ ...needs, secrets, call })) ?? null }),
})
const plugins = [files, user]

function use(session, given) {
  work = given
  return session.call('use')
}

const write = (session, path, content = 'x') => session.call('write_file', { path, content })

function rows(dataDir, query) {
  const store = new Sqlite(join(dataDir, 'labhost.db'), { readonly: true })
  const found = store.prepare(query).all()
  store.close()
  return found
}

test('a call that writes or removes a file is its writer, and one that fails is not', async () => {
  const host = await testHost({ plugins })
  const other = await host.openSession()
  for (const path of ['edited', 'missed', 'removed']) await write(host, path)
  await other.call('edit_file', { path: 'edited', old_string: 'x', new_string: 'y' })
  await expect(other.call('edit_file', { path: 'missed', old_string: 'z', new_string: 'y' })).rejects.toThrow(
    'not hold',
  )
  await use(other, ({ files, call }) => files.remove(call, 'removed'))

  const sessions = [host.session, other].map(({ id }) => ({ id, workspace: host.workspace }))
  const writers = (since) =>
    use(host, ({ provenance }) =>
      ['edited', 'missed', 'removed'].map((path) =>
        provenance.writersSince(sessions, since)(join(host.workspace, path)),
      ),
    )
  const both = sessions.map(({ id }) => id).sort()
  expect(await writers(0)).toEqual([both, [host.session.id], both])
  expect(await writers(Date.now() + 1)).toEqual([[], [], []])
})

test('a session made what it wrote, under any name, and not a copy or what was changed since', async () => {
  const host = await testHost({ plugins })
  for (const path of ['draft', 'changed']) await write(host, path)
  renameSync(join(host.workspace, 'draft'), join(host.workspace, 'renamed'))
  writeFileSync(join(host.workspace, 'changed'), 'by hand')
  const made = await use(host, async ({ provenance, files, call }) => {
    for (const path of ['copy', 'fetched']) await files.write(call, path, Buffer.from('x'), { isCopy: true })
    await files.write(call, 'fetched', Buffer.from('x'), { overwrite: false })
    const authorship = await provenance.authorship(call.session, { outline: () => [], cell: () => undefined })
    return (await files.walk(call)).files.filter(authorship.madeFile).map(({ path }) => path)
  })
  expect(made).toEqual(['fetched', 'renamed'])
})

test('a secret in a path is masked, before or after it is known, and the file keeps its writer', async () => {
  const host = await testHost({ plugins })
  const paths = ['early-hunter2-hunter2', 'late-hunter2-hunter2']
  await write(host, paths[0])
  await use(host, ({ secrets, call }) => secrets.learn(call.session, 'hunter2-hunter2'))
  await write(host, paths[1])
  const stored = rows(host.settings.dataDir, 'SELECT path FROM provenance_uses')
  expect(stored).toHaveLength(2)
  expect(JSON.stringify(stored)).not.toContain('hunter2')
  const writers = await use(host, ({ provenance, call }) =>
    paths.map((path) => provenance.writersSince([call.session], 0)(join(host.workspace, path))),
  )
  expect(writers).toEqual([[host.session.id], [host.session.id]])
})

test('the uses that 0.1.0 stored are read as they were', async () => {
  const folder = tempFolder()
  restore('0.1.0', folder)
  const dataDir = join(folder, 'data')
  const [read, written] = rows(dataDir, 'SELECT * FROM kernel_file_uses ORDER BY id')
  const host = await testHost({ plugins, dataDir })
  const found = await use(host, ({ provenance }) => [
    ...provenance.reads(read.session_id, read),
    provenance.tracer(() => true).writerOf(written),
  ])
  expect(found).toMatchObject([read, written].map((row) => ({ ...row, is_certain: true })))
})

test('a new store opens when the config lists the kernel itself', async () => {
  const host = await testHost({ plugins: [files, kernel] })
  await write(host, 'a')
  expect(rows(host.settings.dataDir, 'SELECT path FROM provenance_uses')).toEqual([{ path: 'a' }])
})
