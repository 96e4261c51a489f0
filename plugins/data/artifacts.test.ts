import { randomBytes } from 'node:crypto'
import { appendFileSync, existsSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { failureOf, kit, overwrite, plugins, sha256 } from '../../test/support/artifacts.ts'
import { sharedHost, tempFolder } from '../../test/support/host.ts'

describe('in one session', () => {
  const host = sharedHost({ plugins, unattendedApproval: 'allow' })
  const { save, borrow, snapshot, filesOf, text } = kit(host)

  test('each save adds a frozen version, and restoring adds another', async () => {
    const session = await host.openSession()
    const first = await save(session, 'r.csv', 'one', { source: { note: 'mine' } })
    const second = await save(session, 'r.csv', 'two')
    const { artifact_id, version_id } = first
    expect(first).toMatchObject({
      path: 'r.csv',
      checksum: sha256('one'),
      content_type: 'text/csv',
      size_bytes: 3,
      number: 1,
    })
    expect([second.artifact_id, await text(session, first), await text(session, second)]).toEqual([
      artifact_id,
      'one',
      'two',
    ])

    const restored = await session.call('restore_artifact_version', { artifact_id, version_id })
    expect(restored).toMatchObject({ number: 3, checksum: first.checksum, inputs: [{ version_id, basis: 'restored' }] })
    expect(await session.call('get_artifact_metadata', { artifact_id, version_id })).toMatchObject({
      artifact: { version_id: restored.version_id },
      version: { version_id, source: { note: 'mine' } },
    })
    expect(await session.call('list_artifact_versions', { artifact_id })).toMatchObject({ count: 3 })
    expect(await session.call('artifact_marker', { version_id })).toBe(`{{artifact:${version_id}}}`)
    expect(filesOf(session, 'blobs/snapshots')).toHaveLength(2)
  })

  test('any bytes come back whole, in pages of any size', async () => {
    const property = fc.asyncProperty(
      fc.uint8Array({ maxLength: 40 }),
      fc.integer({ min: 1, max: 50 }),
      async (bytes, limit) => {
        const { version_id } = await save(host, 'any.bin', bytes)
        const pages = []
        for (let offset = 0; offset !== null; ) {
          const page = await host.call('artifact_read', { version_id, offset, limit })
          pages.push(Buffer.from(page.base64, 'base64'))
          offset = page.next_offset
        }
        expect(Buffer.concat(pages)).toEqual(Buffer.from(bytes))
      },
    )
    await fc.assert(property, { numRuns: 15 })
  })

  test('a file of many chunks comes back whole', async () => {
    const bytes = randomBytes(26_000_001)
    const { version_id, checksum } = await save(host, 'large.bin', bytes)
    const opened = await borrow(host, async (store, call) => sha256(await buffer(store.open(call.session, version_id))))
    expect([checksum, opened]).toEqual([sha256(bytes), sha256(bytes)])
  })

  test('a listing ranks by name, filters by type, and puts priority first', async () => {
    const session = await host.openSession()
    await save(session, 'old_umap_plot.png', 'x', { priority: 1 })
    for (const name of ['umap.png', 'umap_large.png', 'model.pdb']) await save(session, name, 'x')
    const names = async (filters) =>
      (await session.call('artifacts', filters)).artifacts.map(({ filename }) => filename)
    expect(await names({ search: 'UMAP' })).toEqual(['umap.png', 'umap_large.png', 'old_umap_plot.png'])
    expect(await names({ content_type: 'chemical/' })).toEqual(['model.pdb'])
    expect(await session.call('artifacts', { limit: 1 })).toMatchObject({
      count: 1,
      total: 4,
      artifacts: [{ priority: 1 }],
    })
  })

  test('a reported file has a checksum and no snapshot, and resolves only while it has those bytes', async () => {
    const session = await host.openSession()
    const input = await save(session, 'in.txt', 'in')
    const resolve = (path) => session.call('prov_resolve_path', { path })
    writeFileSync(join(host.workspace, 'big.bam'), 'reads')
    const recorded = await session.call('prov_record', { path: 'big.bam', input_version_ids: [input.version_id] })
    expect(recorded).toMatchObject({ has_snapshot: false, checksum: sha256('reads'), inputs: [{ inferred: false }] })
    expect(filesOf(session, 'blobs/snapshots')).toEqual([input.checksum])
    expect(await resolve('./big.bam')).toBe(recorded.version_id)
    expect(await resolve(await session.call('artifact_path', { version_id: input.version_id }))).toBe(input.version_id)
    writeFileSync(join(host.workspace, 'big.bam'), 'READS')
    expect([await resolve('big.bam'), await resolve('nothing')]).toEqual([null, null])
  })

  test('a refused or failed save leaves nothing', async () => {
    const session = await host.openSession()
    const outside = join(tempFolder({ 'a.png': 'x' }), 'a.png')
    symlinkSync(outside, join(host.workspace, 'link.png'))
    writeFileSync(join(host.workspace, 'ok.txt'), 'x')
    const codeOf = async (input, method = 'save_artifact') => (await failureOf(session.call(method, input))).code
    expect(await codeOf({ path: outside })).toBe('denied')
    expect(await codeOf({ path: 'link.png' })).toBe('denied')
    expect(await codeOf({ path: outside }, 'view_image')).toBe('denied')
    expect(await codeOf({ path: 'ok.txt' }, 'view_image')).toBe('invalid_input')
    expect(await codeOf({ path: 'missing' })).toBe('not_found')
    expect(await codeOf({ path: 'ok.txt', filename: 'a/../../x' })).toBe('invalid_input')
    expect(await codeOf({ path: 'ok.txt', input_version_ids: ['ver_0'] })).toBe('not_found')
    expect(await codeOf({ path: 'ok.txt', producing_cell_id: 'cell_0' })).toBe('not_found')

    const growing = setInterval(() => appendFileSync(join(host.workspace, 'ok.txt'), 'x'), 1)
    expect(await codeOf({ path: 'ok.txt' }).finally(() => clearInterval(growing))).toBe('conflict')
    async function* cutOff() {
      yield Buffer.from('half')
      throw new Error('the line dropped')
    }
    await expect(borrow(session, (store, call) => store.save(call, cutOff(), { filename: 'x' }))).rejects.toThrow(
      'dropped',
    )
    expect(filesOf(session, 'blobs/snapshots')).toEqual([])
    expect(await session.call('artifacts')).toMatchObject({ count: 0 })
  })

  test.each([
    ['changed', (file) => overwrite(file, 'EVIL'), /fails its checksum/],
    ['cut', (file) => overwrite(file, 'go'), /wrong size/],
    ['lost', (file) => rmSync(file), /cannot be opened/],
  ])('a snapshot that was %s is never served, until the same bytes are saved again', async (_, damage, reason) => {
    const [session, sibling] = [await host.openSession(), await host.openSession()]
    const version = await save(session, 'd.txt', 'good')
    const { artifact_id, version_id } = version
    damage(snapshot(session, version))
    await expect(text(session, version)).rejects.toThrow(reason)
    await expect(session.call('artifact_path', { version_id })).rejects.toThrow(reason)
    await expect(session.call('restore_artifact_version', { artifact_id, version_id })).rejects.toThrow(reason)
    await expect(borrow(session, (store, call) => buffer(store.open(call.session, version_id)))).rejects.toThrow(reason)
    await expect(sibling.call('materialise_artifact', { version_id, filename: 'never/d.txt' })).rejects.toThrow(reason)
    expect([existsSync(join(host.workspace, 'never')), filesOf(session, 'handouts/artifacts')]).toEqual([false, []])
    expect(await session.call('list_artifact_versions', { artifact_id })).toMatchObject({ count: 1 })
    await save(session, 'd.txt', 'good')
    expect(await text(session, version)).toBe('good')
  })

  test('a walk is bounded, and says so exactly when it stopped early', async () => {
    const session = await host.openSession()
    const chain = []
    for (const name of 'abcd')
      chain.push((await save(session, name, name, { input_version_ids: chain.slice(-2) })).version_id)
    const walk = async (version_id, bounds) => {
      const { nodes, edges, truncated } = await session.call('lineage.graph', { version_id, ...bounds })
      return [nodes.map(({ filename }) => filename).join(''), edges.length, truncated]
    }
    expect(await walk(chain[3])).toEqual(['dbca', 5, false])
    expect(await walk(chain[3], { max_depth: 2, max_nodes: 4 })).toEqual(['dbca', 5, false])
    expect(await walk(chain[3], { max_depth: 1 })).toEqual(['dbc', 2, true])
    expect(await walk(chain[3], { max_nodes: 2 })).toEqual(['db', 1, true])
    expect(await walk(chain[1], { direction: 'down' })).toEqual(['bcd', 3, false])
  })

  test('other plugins save with a source, look versions up, and have secrets scrubbed from what they stored', async () => {
    const session = await host.openSession()
    const remote_job = { service: 'fold', host: 'gpu1', env: { TOKEN: 'hunter2-hunter2' }, job_id: '7' }
    const { version_id } = await borrow(session, async (store, call, secrets) => {
      const saved = await store.save(call, Buffer.from('ATOM'), {
        filename: 'p.pdb',
        path: 'p.pdb',
        remote_job,
        source: ['hunter2-hunter2'],
      })
      expect(store.find(call.session, { path: 'p.pdb', checksum: sha256('ATOM') })).toEqual(saved)
      expect(store.find(call.session, { path: 'p.pdb', checksum: sha256('other') })).toBeUndefined()
      expect(String(await buffer(store.open(call.session, saved.version_id)))).toBe('ATOM')
      secrets.learn(call.session, 'hunter2-hunter2')
      return store.list(call.session)[0]
    })
    const lineage = await session.call('lineage', { version_id })
    expect(lineage.remote_jobs).toMatchObject([{ host: 'gpu1', job_id: '7', inferred: false }])
    expect(JSON.stringify(lineage)).not.toContain('hunter2')
  })
})
