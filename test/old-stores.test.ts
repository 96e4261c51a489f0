import { mkdtempSync, readdirSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { createClient } from 'labhost/client'
import { afterAll, describe, expect, test } from 'vitest'
import { openLab } from './support/lab/lab.ts'
import { fixtureToken, readCore, restore, storesFolder } from './support/store/fixture.ts'

describe.each(readdirSync(storesFolder))('a store that version %s wrote', async (version) => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
  const [core, ...reads] = restore(version, folder)
  const { host, close } = await openLab(folder)
  afterAll(() => close().finally(() => rmSync(folder, { recursive: true, force: true })))
  const call = async (method: string, input?: object) => (await host.resumeSession('study')).call(method, input)

  test('has its sessions, rules, tokens, audit and events', async () => {
    const now = await readCore(host)
    // The reads that were recorded left rows of their own.
    const [audit, events] = [now.audit.slice(0, core.audit.length), now.events.slice(0, core.events.length)]
    expect({ ...now, audit, events }).toMatchObject(core)
  })

  test.each(reads)('answers $method as it did', async ({ method, input, result }) => {
    expect({ result: await call(method, input) }).toMatchObject({ result })
  })

  test('says whether its lineage is inferred', async () => {
    const made = await call('query', {
      sql: 'SELECT version_id FROM my_artifact_versions WHERE producing_cell_id IS NOT NULL',
    })
    const { inferred, gaps } = await call('lineage', made[0])
    expect([inferred, gaps.join().includes('inferred')]).toEqual(Array(2).fill(version === '0.1.0'))
  })

  test('accepts its token', async () => {
    const client = createClient({ url: (await host.listen(0)).url, token: fixtureToken })
    expect(await client.listSessions()).toHaveLength(core.sessions.length)
  })

  test('takes new work on top of the old', async () => {
    const { checkpoints } = await call('session_status')
    const edited = checkpoints.find(({ reason }) => reason !== 'Raw counts')
    await call('session_revert', { checkpoint_id: edited.checkpoint_id })
    expect((await call('read_file', { path: 'counts.csv' })).content).toContain('TP53,5')
    const { artifact_id } = await call('save_artifact', { path: 'counts.csv' })
    expect((await call('list_artifact_versions', { artifact_id })).versions).toHaveLength(2)
  })
})
