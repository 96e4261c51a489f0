import { createHash } from 'node:crypto'
import * as fs from 'node:fs'
import { dirname, join, relative } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { overwrite } from '../../test/support/artifacts.ts'
import { nextApproval, tempFolder, testHost } from '../../test/support/host.ts'
import files from '../files/index.ts'
import session from './index.ts'

type Tree = Record<string, string>

async function start(tree: Tree = {}, options = {}, config = {}) {
  const [workspace, dataDir] = [tempFolder(tree), tempFolder()]
  const rules = [{ method: 'session_revert', decision: 'allow' as const }]
  const host = await testHost({
    plugins: [files, session],
    rules,
    workspace,
    dataDir,
    options: { session: options },
    ...config,
  })
  const at = (path: string) => join(workspace, path)
  const copies = join(dataDir, 'sessions', host.session.id, 'blobs/checkpoints')
  return {
    ...host,
    at,
    copies,
    copyOf: (text: string) => join(copies, createHash('sha256').update(text).digest('hex')),
    write(changes: Tree) {
      for (const [path, text] of Object.entries(changes)) {
        fs.mkdirSync(dirname(at(path)), { recursive: true })
        fs.writeFileSync(at(path), text)
      }
    },
    tree: () => treeOf(workspace),
    checkpoint: async () => (await host.call('session_create_checkpoint')).checkpoint,
    preview: async ({ checkpoint_id }) => (await host.call('session_revert_preview', { checkpoint_id })).preview,
    revert: ({ checkpoint_id }) => host.call('session_revert', { checkpoint_id }),
    undo: ({ undo_checkpoint_id }) => host.call('session_revert', { checkpoint_id: undo_checkpoint_id }),
  }
}

function treeOf(root: string): Tree {
  const found = fs.readdirSync(root, { recursive: true, encoding: 'utf8' }).map((name) => join(root, name))
  const plain = found.filter((path) => fs.lstatSync(path).isFile())
  return Object.fromEntries(plain.map((path) => [relative(root, path), fs.readFileSync(path, 'utf8')]))
}

test('a revert does what its preview said, and can be undone', async () => {
  const before = { 'same.txt': 's', 'edited.txt': 'old', 'deep/gone.txt': 'g', 'run.sh': 'r' }
  const host = await start(before)
  fs.chmodSync(host.at('run.sh'), 0o750)
  const checkpoint = await host.checkpoint()
  fs.rmSync(host.at('deep'), { recursive: true })
  fs.chmodSync(host.at('run.sh'), 0o600)
  host.write({ 'edited.txt': 'new', 'née & co.txt': 'n' })
  const [after, stored] = [host.tree(), treeOf(host.copies)]

  const changes = {
    restored: ['deep/gone.txt'],
    overwritten: ['edited.txt', 'run.sh'],
    removed: ['née & co.txt'],
    kept: [],
  }
  expect(await host.preview(checkpoint)).toMatchObject(changes)
  expect([host.tree(), treeOf(host.copies)]).toEqual([after, stored])

  const reverted = await host.revert(checkpoint)
  expect(reverted).toMatchObject({ status: 'reverted', ...changes })
  expect(host.tree()).toEqual(before)
  expect(fs.statSync(host.at('run.sh')).mode & 0o777).toBe(0o750)
  await host.undo(reverted)
  expect(host.tree()).toEqual(after)
})

test('between any two workspaces, a revert gives the one and its undo the other', async () => {
  const host = await start()
  const tree = fc.dictionary(
    fc.constantFrom('a', 'B', 'd/a', 'd/e/f', '.hidden', 'é x'),
    fc.constantFrom('', 'x', 'y', 'longer'),
    { noNullPrototype: true },
  )
  const become = (wanted: Tree) => {
    for (const name of fs.readdirSync(host.workspace)) fs.rmSync(host.at(name), { recursive: true })
    host.write(wanted)
  }
  await fc.assert(
    fc.asyncProperty(tree, tree, async (first, second) => {
      become(first)
      const checkpoint = await host.checkpoint()
      become(second)
      const reverted = await host.revert(checkpoint)
      expect(host.tree()).toEqual(first)
      await host.undo(reverted)
      expect(host.tree()).toEqual(second)
    }),
    { numRuns: 10 },
  )
})

describe('a checkpoint', () => {
  test('shares unchanged files, and sees a change that keeps the size and the date', async () => {
    const host = await start({ big: 'x'.repeat(5000), twin: 'x'.repeat(5000), small: 'one' })
    fs.utimesSync(host.at('small'), 1000, 1000)
    await sleep(150)
    expect(await host.checkpoint()).toMatchObject({ file_count: 3, size_bytes: 10_003, added_bytes: 5003 })
    host.write({ small: 'two' })
    fs.utimesSync(host.at('small'), 1000, 1000)
    expect(await host.checkpoint()).toMatchObject({ file_count: 3, added_bytes: 3 })
  })

  test('never holds secret files, and a revert never changes them', async () => {
    const host = await start({ '.env': 'PRIVATE 1', '.ssh/config': 'PRIVATE 2', 'token.json': 'PRIVATE 3', a: 'a' })
    const checkpoint = await host.checkpoint()
    expect(checkpoint).toMatchObject({
      file_count: 1,
      left_out: [
        { reason: 'sensitive', paths: ['token.json'] },
        { reason: 'secret', count: 2, paths: [] },
      ],
    })
    host.write({ '.env': 'PRIVATE 4', 'new.pem': 'PRIVATE 5', 'credentials.json': 'PRIVATE 6' })
    const after = host.tree()
    await host.revert(checkpoint)
    expect(host.tree()).toEqual(after)
    expect(JSON.stringify(treeOf(host.copies))).not.toContain('PRIVATE')
  })

  test('says what it left out, which a revert then leaves alone', async () => {
    const ignored = { '.git/HEAD': 'h', 'env/pyvenv.cfg': 'c', 'src/__pycache__/a.pyc': 'p' }
    const host = await start(
      { ...ignored, shrinks: 'too large', grows: 'ok', stays: 'too large', edited: 'too large' },
      { fileBytes: 5 },
    )
    const checkpoint = await host.checkpoint()
    expect(checkpoint.left_out).toEqual([
      { reason: 'ignored', count: 3, paths: ['.git', 'env', 'src/__pycache__'] },
      { reason: 'too_large', count: 3, paths: ['edited', 'shrinks', 'stays'] },
    ])
    host.write({
      '.git/HEAD': 'moved',
      '.git/new': 'n',
      shrinks: 'ok',
      grows: 'too large',
      appears: 'too large',
      edited: 'much too large',
    })
    const after = host.tree()
    const reverted = await host.revert(checkpoint)
    expect(reverted).toMatchObject({
      status: 'partial',
      kept: [{ path: 'appears' }, { path: 'edited' }, { path: 'grows' }, { path: 'shrinks' }],
    })
    expect(host.tree()).toEqual(after)
  })

  test.each([{ checkpointFiles: 1 }, { checkpointBytes: 1 }])('past %j is refused', async (limit) => {
    const host = await start({ a: 'a', b: 'b' }, limit)
    await expect(host.checkpoint()).rejects.toMatchObject({ code: 'too_large' })
  })

  test('of a file that keeps changing fails, and leaves nothing', async () => {
    const host = await start({ a: 'a', log: 'x'.repeat(8e6) })
    let isWriting = true
    const append = () => isWriting && [fs.appendFileSync(host.at('log'), '.'), setImmediate(append)]
    append()
    const failure = await host.checkpoint().catch((error) => error)
    isWriting = false
    expect(failure).toMatchObject({ code: 'conflict', message: expect.stringContaining('"log" changed') })
    expect(fs.readdirSync(host.copies)).toEqual([])
    expect(await host.call('session_status')).toMatchObject({ checkpoints: [] })
  })

  test("is freed with its session, and another session's is not", async () => {
    const host = await start({ a: 'old' })
    await host.checkpoint()
    const other = await host.openSession()
    const { checkpoint } = await other.call('session_create_checkpoint')
    await host.deleteSession(host.session.id)
    expect(fs.existsSync(join(host.copies, '../..'))).toBe(false)
    host.write({ a: 'new' })
    await other.call('session_revert', { checkpoint_id: checkpoint.checkpoint_id })
    expect(host.tree()).toEqual({ a: 'old' })
  })
})

describe('a revert', () => {
  test('to a damaged checkpoint fails before it changes a file', async () => {
    const host = await start({ a: 'old a', b: 'old b' })
    const checkpoint = await host.checkpoint()
    const after = { a: 'new a', b: 'new b', c: 'new c' }
    host.write(after)
    overwrite(host.copyOf('old b'), 'rot b')
    await expect(host.revert(checkpoint)).rejects.toThrow('"b" is missing or damaged')
    for (const name of fs.readdirSync(host.copies)) overwrite(join(host.copies, name), '')
    await expect(host.revert(checkpoint)).rejects.toThrow('list of files')
    expect(host.tree()).toEqual(after)
    expect(await host.call('session_status')).toMatchObject({ checkpoint_count: 1, recovery: { status: 'clean' } })
    expect(await host.checkpoint()).toMatchObject({ file_count: 3 })
  })

  test('mends a damaged copy that its undo would share', async () => {
    const host = await start({ a: 'old' })
    const checkpoint = await host.checkpoint()
    host.write({ a: 'new' })
    await sleep(150)
    await host.checkpoint()
    overwrite(host.copyOf('new'), 'rot')
    await host.undo(await host.revert(checkpoint))
    expect(host.tree()).toEqual({ a: 'new' })
  })

  test('writes through no link, and over nothing that it could not bring back', async () => {
    const mount = tempFolder({ x: 'theirs' })
    const host = await start({ 'data/x': 'x', folder: 'f', linked: 'l' }, {}, { mounts: [`${mount}:rw`] })
    const checkpoint = await host.checkpoint()
    for (const name of ['data', 'folder']) fs.rmSync(host.at(name), { recursive: true })
    fs.symlinkSync(mount, host.at('data'))
    host.write({ linked: 'edited', 'folder/.git/HEAD': 'h' })
    fs.linkSync(host.at('linked'), host.at('alias'))

    const { kept } = await host.preview(checkpoint)
    expect(kept.map(({ reason }) => reason).join()).toMatch(
      /"data" is a link.*now a folder.*"linked" has several hard links/,
    )
    expect(await host.revert(checkpoint)).toMatchObject({ status: 'partial', kept })
    expect([treeOf(mount), host.tree().linked]).toEqual([{ x: 'theirs' }, 'edited'])
  })

  test.each(['write_file', '*'])('changes no path that a rule denies to %s', async (method) => {
    const rules = [
      { method: 'session_revert', decision: 'allow' },
      { method, target: 'raw/*', decision: 'deny' },
    ]
    const host = await start({ 'raw/a': 'old', b: 'old' }, {}, { rules })
    const checkpoint = await host.checkpoint()
    host.write({ 'raw/a': 'new', 'raw/c': 'new', b: 'new' })
    await host.revert(checkpoint)
    expect(host.tree()).toEqual({ 'raw/a': 'new', 'raw/c': 'new', b: 'old' })
  })

  test.each([true, false])(
    'changes a file that other programs run only if a person agrees (attended: %s)',
    async (attended) => {
      const host = await start({ '.envrc': 'old', a: 'old' }, {}, { attended })
      const checkpoint = await host.checkpoint()
      host.write({ '.envrc': 'new', a: 'new' })
      const reverting = host.revert(checkpoint)
      if (attended) {
        const { id, title, scopes } = await nextApproval(host)
        expect([title, scopes]).toEqual([expect.stringContaining('would run ".envrc"'), ['once']])
        await host.answerApproval(id, { decision: 'allow' })
      }
      const kept = attended ? [] : [{ path: '.envrc', reason: expect.stringContaining('nobody is there to ask') }]
      expect(await reverting).toMatchObject({ kept })
      expect(host.tree()).toEqual({ '.envrc': attended ? 'old' : 'new', a: 'old' })
    },
  )

  test('lets a file and a folder swap names, and removes the folders that it empties', async () => {
    const before = { 'was-folder/a': 'a', 'was-file': 'f', 'now-empty': 'e' }
    const host = await start(before)
    const checkpoint = await host.checkpoint()
    for (const name of fs.readdirSync(host.workspace)) fs.rmSync(host.at(name), { recursive: true })
    host.write({ 'was-folder': 'a file', 'was-file/deep/b': 'b', 'new/deep/c': 'c' })
    fs.mkdirSync(host.at('now-empty'))
    expect(await host.revert(checkpoint)).toMatchObject({ status: 'reverted' })
    expect(host.tree()).toEqual(before)
    expect(fs.existsSync(host.at('new'))).toBe(false)
  })

  test.skipIf(process.getuid?.() === 0)(
    'keeps a file that it may not read, or whose folder refuses writes',
    async () => {
      const host = await start({ closed: 'old', 'locked/a': 'old', open: 'old' })
      const checkpoint = await host.checkpoint()
      host.write({ closed: 'new', 'locked/a': 'new', open: 'new' })
      fs.chmodSync(host.at('closed'), 0)
      fs.chmodSync(host.at('locked'), 0o500)
      const reverted = await host.revert(checkpoint)
      for (const name of ['closed', 'locked']) fs.chmodSync(host.at(name), 0o700)
      expect(reverted).toMatchObject({ status: 'partial', kept: [{ path: 'closed' }, { path: 'locked/a' }] })
      expect(host.tree()).toEqual({ closed: 'new', 'locked/a': 'new', open: 'old' })
    },
  )

  const many = (text: string) =>
    Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`f${100 + index}`, `${text} ${index}`]))

  /** Starts a revert of many files, and returns once it has made its checkpoint. */
  async function midRevert(signal?: AbortSignal) {
    const host = await start(many('old'))
    const { checkpoint_id } = await host.checkpoint()
    host.write(many('new'))
    const outcome = host.call('session_revert', { checkpoint_id }, { signal }).catch((error) => error)
    while ((await host.call('session_status')).recovery.status !== 'reverting') await new Promise(setImmediate)
    return { host, outcome }
  }

  test('keeps a file that is edited while it runs', async () => {
    const { host, outcome } = await midRevert()
    host.write({ f139: 'edited meanwhile' })
    expect(await outcome).toMatchObject({ status: 'partial', kept: [{ path: 'f139' }] })
    expect(host.tree()).toEqual({ ...many('old'), f139: 'edited meanwhile' })
  })

  test('that is cancelled says so in the status, and can be finished', async () => {
    const cancel = new AbortController()
    const { host, outcome } = await midRevert(cancel.signal)
    cancel.abort()
    expect(await outcome).toMatchObject({ code: 'failed' })
    // It waits its turn behind the revert.
    await host.checkpoint()
    const { recovery } = await host.call('session_status')
    expect(recovery.status).toBe('revert_interrupted')
    await host.revert(recovery.revert)
    expect(host.tree()).toEqual(many('old'))
    expect(await host.call('session_status')).toMatchObject({ recovery: { status: 'clean' } })
    await host.undo(recovery.revert)
    expect(host.tree()).toEqual(many('new'))
  })
})
