import { randomBytes } from 'node:crypto'
import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { failureOf, kit, overwrite, plugins, sha256 } from '../../test/support/artifacts.ts'
import { sharedHost, testHost } from '../../test/support/host.ts'

describe('between sessions', () => {
  const host = sharedHost({ plugins, unattendedApproval: 'allow' })
  const { save, snapshot, filesOf, text } = kit(host)

  test("another session's id is the same as one that does not exist", async () => {
    const theirs = await save(await host.openSession({ project: 'elsewhere' }), 'theirs.txt', 'x')
    const unknown = { version_id: 'ver_0000000000000000', artifact_id: 'art_0000000000000000' }
    const byVersion = [
      'lineage',
      'lineage.graph',
      'artifact_path',
      'artifact_read',
      'artifact_marker',
      'view_image',
      'materialise_artifact',
    ]
    const attempts = ({ version_id, artifact_id }) => [
      ...byVersion.map((method) => host.call(method, { version_id })),
      ...['get_artifact_metadata', 'restore_artifact_version'].map((method) =>
        host.call(method, { artifact_id, version_id }),
      ),
      host.call('list_artifact_versions', { artifact_id }),
      host.call('save_artifact', { path: 'theirs.txt', input_version_ids: [version_id] }),
    ]
    const [forbidden, missing] = await Promise.all(
      [theirs, unknown].map((ids) => Promise.all(attempts(ids).map(failureOf))),
    )
    expect(new Set(missing.map(({ code }) => code))).toEqual(new Set(['not_found']))
    expect(JSON.stringify(forbidden).replace(/_[0-9a-f]{16}/g, '_0000000000000000')).toBe(JSON.stringify(missing))
    expect(await host.call('artifacts', { artifact_id: theirs.artifact_id })).toMatchObject({ count: 0 })
  })

  test("materialising makes the caller's own copy, which outlasts the original's session", async () => {
    const [author, reader] = [await host.openSession(), await host.openSession()]
    const original = await save(author, 'shared.csv', 'a,b')
    const { version_id } = original
    const attempt = (session, filename) => failureOf(session.call('materialise_artifact', { version_id, filename }))
    expect((await reader.call('frames', { frame_id: author.id })).artifacts).toMatchObject([{ version_id }])
    expect((await failureOf(reader.call('artifact_path', { version_id }))).code).toBe('not_found')
    expect((await attempt(author)).message).toMatch(/already exists/)
    expect((await attempt(reader)).message).toMatch(/already exists/)
    expect([filesOf(reader, 'blobs/snapshots'), readFileSync(join(host.workspace, 'shared.csv'), 'utf8')]).toEqual([
      [],
      'a,b',
    ])

    const copy = await reader.call('materialise_artifact', { version_id, filename: 'in/shared.csv' })
    expect(copy.inputs).toEqual([{ version_id, external: true, basis: 'materialised', inferred: false }])
    expect((await attempt(reader, 'in/shared.csv')).code).toBe('conflict')
    expect((await author.call('lineage.graph', { version_id, direction: 'down' })).edges).toEqual([])
    writeFileSync(join(host.workspace, 'in/shared.csv'), 'edited')
    expect(await text(author, original)).toBe('a,b')
    await host.deleteSession(author.id)
    expect(await text(reader, copy)).toBe('a,b')
    expect((await reader.call('lineage.graph', { version_id: copy.version_id })).edges).toMatchObject([
      { to: version_id },
    ])
  })

  test('the same bytes take room once, and go with the last session that has them', async () => {
    const [one, two] = [await host.openSession(), await host.openSession()]
    const bytes = randomBytes(100_000)
    await save(one, 'same.bin', bytes)
    const version = await save(two, 'same.bin', bytes)
    expect(statSync(snapshot(two, version)).nlink).toBe(2)
    await host.deleteSession(one.id)
    expect(statSync(snapshot(two, version)).nlink).toBe(1)
    expect(sha256(readFileSync(await two.call('artifact_path', { version_id: version.version_id })))).toBe(
      version.checksum,
    )
    await host.deleteSession(two.id)
    expect([filesOf(two, 'blobs/snapshots'), filesOf(two, 'handouts')]).toEqual([[], []])
  })
})

describe('copies for kernels', () => {
  test('each version has one, under a name that gives nothing away, and a changed one is replaced', async () => {
    const host = await testHost({ plugins })
    const { version_id, checksum } = await kit(host).save(host, 'patients.csv.gz', 'x')
    const open = () => host.call('artifact_path', { version_id })
    const [path, again] = await Promise.all([open(), open()])
    expect([again, statSync(path).nlink]).toEqual([path, 1])
    expect(path).toMatch(/handouts\/artifacts\/[0-9a-f]{32}\.csv\.gz$/)
    expect(path).not.toContain(checksum.slice(0, 32))
    overwrite(path, 'changed')
    expect(readFileSync(await open(), 'utf8')).toBe('x')
  })

  test.each([
    [{ sessionCacheFiles: 1 }, 'sessionCacheFiles'],
    [{ sessionCacheBytes: 5 }, 'sessionCacheBytes'],
    [{ hostCacheFiles: 2 }, 'hostCacheFiles'],
    [{ hostCacheBytes: 10 }, 'hostCacheBytes'],
  ])('excess over %o is refused', async (quota, name) => {
    const host = await testHost({ plugins, options: { data: quota } })
    const other = await host.openSession()
    const open = async (session, path) =>
      session.call('artifact_path', { version_id: (await kit(host).save(session, path, 'four')).version_id })
    await open(other, 'a')
    await open(host, 'b')
    expect(await failureOf(open(host, 'c'))).toEqual({ code: 'too_large', message: expect.stringContaining(name) })
    await host.deleteSession(other.id)
    expect(await failureOf(open(host, 'c'))).toEqual(name.startsWith('host') ? 'no failure' : expect.any(Object))
  })

  test('none is made that would take the last of the disk', async () => {
    const host = await testHost({ plugins, options: { data: { freeDiskBytes: Number.MAX_SAFE_INTEGER } } })
    const { version_id } = await kit(host).save(host, 'a', 'x')
    await expect(host.call('artifact_path', { version_id })).rejects.toThrow(/of the disk free/)
  })
})
