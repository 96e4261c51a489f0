import { chmodSync, existsSync, linkSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { createHost } from 'labhost'
import files from 'labhost/plugins/files'
import type { TestHostOptions } from 'labhost/testing'
import { describe, expect, onTestFinished, test } from 'vitest'
import { eventually, tempFolder, testHost } from '../../test/support/host.ts'
import { loopbackServer } from '../../test/support/loopback.ts'
import { Disk } from './disk/disk.ts'

async function hostWith(content: Record<string, string>, options: TestHostOptions = {}) {
  const host = await testHost({ plugins: [files], workspace: tempFolder(content), ...options })
  return {
    ...host,
    link: (name: string, target: string) => symlinkSync(target, join(host.workspace, name)),
    read: async (path: string) => (await host.call('read_file', { path })).content,
    write: (path: string) => host.call('write_file', { path, content: 'written' }),
    asked: () =>
      eventually(async () => (await host.listApprovals())[0] ?? Promise.reject(new Error('Nobody was asked.'))),
  }
}

const refused = (call: Promise<unknown>, why: RegExp) =>
  expect(call).rejects.toMatchObject({ code: 'denied', message: expect.stringMatching(why) })

test('a link in a mount passes its secret name on to its target', async () => {
  const mount = tempFolder({ 'home/vault/x': 'key', 'home/notes.txt': 'notes' })
  symlinkSync('vault', join(mount, 'home/.ssh'))
  const host = await hostWith({}, { mounts: [mount] })
  await refused(host.read(join(mount, 'home/vault/x')), /is a secret path/)
  expect((await host.call('glob', { pattern: '**', path: mount })).matches).toEqual([join(mount, 'home/notes.txt')])
})

describe('the edge of the workspace', () => {
  test('holds against every spelling', async () => {
    const outside = tempFolder({ 'x.txt': 'outside' })
    const host = await hostWith({ 'a/in.txt': 'inside' })
    host.link('away', outside)
    host.link('dangling', join(outside, 'new.txt'))
    host.link('near', 'a')
    for (const path of [join(outside, 'x.txt'), 'a/../../x.txt', 'away/x.txt', 'dangling', `${host.workspace}-2/x`]) {
      await refused(host.read(path), /outside the workspace.*--mount/)
      await refused(host.write(path), /outside the workspace.*--mount PATH:rw/)
    }
    expect(await host.call('read_file', { path: join(host.workspace, 'near/in.txt') })).toMatchObject({
      path: 'a/in.txt',
    })
  })

  test('opens onto mounts, as they were mounted', async () => {
    const [reference, scratch] = [tempFolder({ 'genome.fa': '>1', '.env': '' }), tempFolder()]
    const host = await hostWith({}, { mounts: [reference, `${scratch}:rw`] })
    host.link('ref', reference)
    expect(await host.call('read_file', { path: 'ref/genome.fa' })).toMatchObject({
      path: join(reference, 'genome.fa'),
    })
    await refused(host.read('ref/.env'), /secret/)
    await refused(host.write('ref/genome.fa'), /read-only mount/)
    expect(await host.write(join(scratch, 'a/b'))).toMatchObject({ path: join(scratch, 'a/b') })
  })

  test('refuses a hard-linked file, and only that one', async () => {
    const outside = tempFolder({ python: 'binary', 'cached.py': 'cached' })
    const host = await hostWith({ 'a.py': 'mine', '.venv/lib/site-packages/cacert.pem': '', '.git/HEAD': '' })
    host.link('.venv/python', join(outside, 'python'))
    host.link('.venv/lib64', 'lib')
    host.link('.venv/loop.pem', 'loop.pem')
    linkSync(join(outside, 'cached.py'), join(host.workspace, '.venv/lib/cached.py'))
    await refused(host.read('.venv/lib/cached.py'), /2 hard links/)
    await refused(host.write('.venv/lib/cached.py'), /2 hard links/)
    expect(await host.read('a.py')).toBe('mine')
  })
})

describe('secrets', () => {
  test('are refused before any rule, by the given and the real name', async () => {
    const host = await hostWith(
      { '.aws/credentials': '', 'plain.txt': '' },
      { rules: [{ method: '*', decision: 'allow' }] },
    )
    host.link('innocent', '.aws/credentials')
    host.link('site.PEM', 'plain.txt')
    for (const path of ['.aws/credentials', 'innocent', 'site.PEM', 'plain.txt', 'new/.Env.local']) {
      await refused(host.read(path), /secret path/)
      await refused(host.write(path), /secret path/)
    }
    await refused(host.call('list_dir', { path: '.aws' }), /secret path/)
  })

  test('count only below the root', async () => {
    const host = await hostWith({}, { workspace: join(tempFolder({ '.aws/work/a.txt': 'fine' }), '.aws/work') })
    expect(await host.read('a.txt')).toBe('fine')
  })

  test.each([0, 20])('include the target of a link made just before the call, among %i more folders', async (more) => {
    const others = Object.fromEntries(Array.from({ length: more }, (_, n) => [`${n}/keep`, '']))
    const host = await hostWith({ 'vault/x': 'key', 'a/b/keep': '', ...others })
    for (let round = 0; round < 50; round++) {
      // Some rounds find the folders old, and so remembered, and some find them just changed.
      if (round % 10 === 0) await setTimeout(40)
      for (let read = 0; read <= round % 4; read++) expect(await host.read('vault/x')).toBe('key')
      host.link('a/b/.ssh', '../../vault')
      await refused(host.read('vault/x'), /also reached as "a\/b\/.ssh\/x"/)
      rmSync(join(host.workspace, 'a/b/.ssh'))
    }
  })

  test('follow chains, halves of a name, and links that lead nowhere yet', async () => {
    const host = await hostWith({ 'vault/x': '', 'key.txt': '', 'settings/gh/hosts.yml': '', 'settings/app': 'fine' })
    host.link('.ssh', 'hop')
    host.link('hop', 'vault')
    host.link('vault/identity', '../key.txt')
    host.link('.config', 'settings')
    host.link('.env', 'later.txt')
    for (const path of ['vault/x', 'key.txt', 'settings/gh/hosts.yml', 'later.txt'])
      await refused(host.write(path), /secret/)
    expect(await host.read('settings/app')).toBe('fine')
  })

  test('cannot be checked in too large a workspace, so all is refused', async () => {
    const host = await hostWith({ a: '', b: '', c: '' }, { options: { files: { scanEntries: 2 } } })
    await refused(host.read('a'), /files.scanEntries.*--mount/)
  })

  test.skipIf(process.getuid?.() === 0)('cannot be checked in an unreadable folder, so all is refused', async () => {
    const host = await hostWith({ a: 'fine', 'closed/b': '' })
    chmodSync(join(host.workspace, 'closed'), 0o300)
    await refused(host.read('a'), /closed.*readable/)
    chmodSync(join(host.workspace, 'closed'), 0o700)
    expect(await host.read('a')).toBe('fine')
  })
})

describe('a file that may hold credentials', () => {
  const content = { 'token.json': 'abc', 'plain.json': 'abc' }

  test('is denied with nobody to ask, whatever else allows it', async () => {
    const host = await hostWith(content, { unattendedApproval: 'allow', rules: [{ method: '*', decision: 'allow' }] })
    host.link('credentials', 'plain.json')
    for (const path of ['token.json', 'plain.json']) {
      await refused(host.read(path), /needs a person/)
      await refused(host.call('grep', { pattern: 'a', path }), /needs a person/)
    }
    expect(await host.call('grep', { pattern: 'abc' })).toMatchObject({ total_count: 0 })
  })

  test('is read once a person allows it', async () => {
    const host = await hostWith(content, { attended: true })
    const reading = host.read('token.json')
    const { id, scopes } = await host.asked()
    expect(scopes).toEqual(['once'])
    await host.answerApproval(id, { decision: 'allow' })
    expect(await reading).toBe('abc')
  })
})

describe('rules', () => {
  test('about read_file and write_file bind every method', async () => {
    const rules = [
      { method: 'read_file', target: 'cohort/*', decision: 'deny' as const },
      { method: 'write_file', target: 'raw/*', decision: 'deny' as const },
    ]
    const { url } = await loopbackServer()
    const options = { rules, plugins: undefined, egress: { origins: [url] } }
    const host = await hostWith({ 'cohort/ids': 'needle', 'raw/x': 'needle' }, options)
    await refused(host.read('cohort/ids'), /by the rule/)
    await refused(host.call('save_artifact', { path: 'cohort/ids' }), /denied to read_file/)
    await refused(host.call('grep', { pattern: 'needle', path: 'cohort/ids' }), /denied to read_file/)
    expect((await host.call('grep', { pattern: 'needle' })).matches).toMatchObject([{ file: 'raw/x' }])
    await refused(host.call('edit_file', { path: 'raw/x', old_string: 'n', new_string: '' }), /denied to write_file/)
    await refused(host.call('web_download', { url, path: 'raw/y' }), /denied to write_file/)
  })

  test('see through spellings and links, in both directions', async () => {
    const rules = ['raw/*', 'latest'].map((target) => ({ method: '*', target, decision: 'deny' as const }))
    const host = await hostWith({ 'raw/x': '', 'a/y': 'fine' }, { rules })
    host.link('shortcut', 'raw')
    host.link('latest', 'a/y')
    for (const path of ['./a/../raw/x', 'shortcut/x', join(host.workspace, 'raw/x'), './latest'])
      await refused(host.read(path), /by the rule/)
    await refused(host.call('grep', { pattern: 'x', path: 'shortcut' }), /by the rule/)
    await refused(host.call('glob', { pattern: 'raw/*' }), /by the rule/)
    expect(await host.read('a/y')).toBe('fine')
  })

  test.each([
    ['leads elsewhere', 'out/a.csv', 'other.csv', 'conflict'],
    ['has become secret', '.ssh', 'out', 'denied'],
    ['has become sensitive', 'credentials', 'out', 'denied'],
  ])('do not allow a path that %s since it was asked about', async (_, name, target, code) => {
    const host = await hostWith(
      { 'out/keep': '' },
      { attended: true, rules: [{ method: 'write_file', decision: 'ask' }] },
    )
    const writing = host.write('out/a.csv').catch((error) => error)
    const { id, suggested_patterns } = await host.asked()
    expect(suggested_patterns).toEqual(['out/a.csv', 'out/*.csv', 'out/*'])
    host.link(name, target)
    await host.answerApproval(id, { decision: 'allow' })
    expect(await writing).toMatchObject({ code })
    expect(existsSync(join(host.workspace, 'out/a.csv'))).toBe(false)
  })
})

describe("the host's own files", () => {
  test('are out of sight where the data folder lies in the workspace', async () => {
    const workspace = tempFolder({ 'my [data]/note.txt': 'needle' })
    const host = await hostWith({}, { workspace, dataDir: join(workspace, 'my [data]') })
    await refused(host.read('my [data]/note.txt'), /private/)
    await refused(host.write('MY [DATA]/new'), /private/)
    expect(await host.call('list_dir')).toMatchObject({ total_count: 0 })
    expect(await host.call('glob', { pattern: '**' })).toMatchObject({ total_count: 0 })
    await setTimeout(40)
    expect(await host.call('grep', { pattern: 'needle' })).toMatchObject({ total_count: 0, truncated: false })
  })

  test('leave each served session its own workspace, and no other', async () => {
    const dataDir = tempFolder()
    const host = await createHost({ plugins: [files], dataDir }, { serving: true, env: {} })
    onTestFinished(() => host.close())
    const [mine, theirs] = [await host.openSession(), await host.openSession()]
    await mine.call('write_file', { path: 'a.txt', content: 'mine' })
    await setTimeout(40)
    expect(await mine.call('grep', { pattern: 'mine' })).toMatchObject({ count: 1 })
    await refused(theirs.call('read_file', { path: `../${mine.id}/a.txt` }), /private/)
  })

  test('can be read but not written where they are code', async () => {
    const workspace = tempFolder({ 'host.config.ts': 'config', 'plugin/index.ts': '', 'drafts/SKILL.md': '' })
    mkdirSync(join(workspace, '.agents/skills'), { recursive: true })
    symlinkSync('../../drafts', join(workspace, '.agents/skills/mine'))
    writeFileSync(join(workspace, '.agents/notes.md'), '')
    const launch = { configFile: join(workspace, 'host.config.ts'), codeFiles: [join(workspace, 'plugin/index.ts')] }
    const host = await createHost({ plugins: [files], workspace, dataDir: tempFolder() }, { ...launch, env: {} })
    onTestFinished(() => host.close())
    const { call } = await host.openSession()
    for (const path of [
      'host.config.ts',
      'plugin/new.ts',
      '.LabHost/kernel.json',
      '.agents/skills/a/SKILL.md',
      'drafts/SKILL.md',
    ])
      await refused(call('write_file', { path, content: '' }), /what the host runs/)
    expect(await call('read_file', { path: 'host.config.ts' })).toMatchObject({ content: 'config' })
    await call('write_file', { path: '.agents/notes.md', content: 'fine' })
    expect(readFileSync(join(workspace, '.agents/notes.md'), 'utf8')).toBe('fine')
  })
})

test('listing the methods does not activate the plugin', async () => {
  const host = await hostWith({})
  expect((await host.listMethods()).filter(({ plugin }) => plugin === 'files')).toHaveLength(6)
  expect(host.listPlugins().find(({ id }) => id === 'files')).toMatchObject({ active: false })
})

test('there is no fallback on native Windows', () => {
  expect(() => new Disk(undefined, 'win32')).toThrow(expect.objectContaining({ code: 'unavailable' }))
})
