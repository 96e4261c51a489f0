import { chmodSync, existsSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import type { SessionHandle } from 'labhost'
import type { TestHostOptions } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { nextApproval, testHost } from '../../test/support/host.ts'
import credentials from '../credentials/index.ts'
import { allowChanges, foldersOf, manifest, writeSkill } from './fixtures/skill-files.ts'
import skills from './index.ts'

async function setUp(config: TestHostOptions = {}) {
  const host = await testHost({ plugins: [skills], rules: allowChanges, ...config })
  const edit = (path: string, content: string, old_string?: string) =>
    host.call('skills.edit', { name: 'qc', path, content, old_string })
  const qc = (method: string, input = {}) => host.call(`skills.${method}`, { name: 'qc', ...input })
  return { host, edit, qc, ...foldersOf(host) }
}

async function descriptionIn(session: Pick<SessionHandle, 'call'>) {
  return (await session.call('skills.get', { name: 'qc' })).description
}

function storedText(dataDir: string) {
  const file = readdirSync(dataDir).find((name) => /\.(db|sqlite3?)$/.test(name)) ?? ''
  const store = new Sqlite(join(dataDir, file), { readonly: true })
  onTestFinished(() => void store.close())
  return () => store.prepare('SELECT CAST(bytes AS TEXT) FROM skills_blobs').pluck().all()
}

test('an edit reaches only its own session, until it is published', async () => {
  const { host, edit, qc, personal } = await setUp()
  const other = await host.openSession()
  const folder = writeSkill(personal, 'qc', { 'SKILL.md': manifest('qc', 'Old old').replaceAll('\n', '\r\n') })
  expect(await edit('SKILL.md', 'qc\ndescription: $& new', 'qc\ndescription: Old')).toMatchObject({ mode: 'replace' })
  expect([await descriptionIn(host), await descriptionIn(other)]).toEqual(['$& new old', 'Old old'])
  await expect(other.call('skills.publish', { name: 'qc' })).rejects.toThrow('no draft')

  const { version_id } = await qc('publish')
  expect(await descriptionIn(other)).toBe('$& new old')
  expect(readFileSync(join(folder, 'SKILL.md'), 'utf8')).toBe(manifest('qc', '$& new old'))
  expect(await qc('status')).toMatchObject({ version_id, draft_version_id: null, in_effect: 'personal' })
  expect(readdirSync(personal)).toEqual(['qc'])
  writeFileSync(join(folder, 'by-hand.md'), '')
  expect(await qc('status')).toMatchObject({ exists: true, version_id: null })
})

test.each(['personal', 'project'] as const)(
  'a %s skill that was written by hand can be brought back whole, after publishing and deleting',
  async (scope) => {
    const { edit, qc, ...folders } = await setUp()
    const binary = Buffer.from([0xff, 0, 13, 10])
    const folder = writeSkill(folders[scope], 'qc', { 'assets/a.bin': binary, 'run.sh': 'true' })
    chmodSync(join(folder, 'run.sh'), 0o755)
    await edit('new.md', 'New')
    await qc('remove_file', { path: 'assets/a.bin' })
    await qc('publish', { scope })
    expect(readdirSync(folder).sort()).toEqual(['SKILL.md', 'new.md', 'run.sh'])
    expect(await qc('delete')).toEqual({ ok: true, name: 'qc', scope, in_effect: null })
    expect(existsSync(folder)).toBe(false)

    const { versions } = await qc('history', { scope })
    expect(versions).toMatchObject([
      { action: 'publish', user: 'local', active: false },
      { action: 'found', user: null },
    ])
    const { version_id } = await qc('rollback', { scope, version_id: versions[1].version_id })
    expect(readFileSync(join(folder, 'assets/a.bin'))).toEqual(binary)
    expect([existsSync(join(folder, 'new.md')), statSync(join(folder, 'run.sh')).mode & 0o100]).toEqual([false, 0o100])
    expect(await qc('history', { scope, limit: 1 })).toMatchObject({
      versions: [{ version_id, action: 'rollback', active: true }],
      truncated: true,
    })
  },
)

test('each edit is a version, and drafts end with their session', async () => {
  const { host, edit, qc } = await setUp()
  await edit('SKILL.md', manifest('qc', 'Published'))
  await qc('publish')
  const first = await edit('SKILL.md', manifest('qc', 'First'))
  await Promise.all(['a', 'b', 'c'].map((name) => edit(`${name}.md`, name)))
  expect((await qc('get')).files).toEqual(['SKILL.md', 'a.md', 'b.md', 'c.md'])
  await qc('rollback', { scope: 'draft', version_id: first.version_id })
  expect(await qc('get')).toMatchObject({ origin: 'draft', files: ['SKILL.md'] })
  const other = await host.openSession()
  const borrowed = { name: 'qc', scope: 'draft', version_id: first.version_id }
  await expect(other.call('skills.rollback', borrowed)).rejects.toMatchObject({ code: 'not_found' })

  const { dataDir } = host.settings
  const stored = storedText(dataDir)
  await host.deleteSession(host.session.id)
  expect(stored()).toEqual([manifest('qc', 'Published')])
  expect((await other.call('skills.history', { name: 'qc' })).versions).toHaveLength(1)
})

test('a refused edit changes nothing', async () => {
  const { host, edit, qc } = await setUp()
  await edit('SKILL.md', manifest('qc'))
  await edit('notes/a.md', 'x')
  await expect(edit('SKILL.md', 'x', 'absent')).rejects.toThrow('old_string is not in')
  await expect(edit('absent.md', 'x', 'x')).rejects.toMatchObject({ code: 'not_found' })
  for (const path of ['notes', 'notes/a.md/b', 'skill.md'])
    await expect(edit(path, 'x')).rejects.toMatchObject({ code: 'conflict' })
  await expect(edit('big.txt', 'é'.repeat(1_000_001))).rejects.toThrow('a file may have 2000000')
  expect((await qc('history', { scope: 'draft' })).versions).toHaveLength(2)
  for (const name of ['variant-lookup', 'Variant_Lookup']) {
    await expect(host.call('skills.edit', { name, path: 'SKILL.md', content: '' })).rejects.toThrow('read-only')
    await expect(host.call('skills.delete', { name })).rejects.toThrow('read-only')
  }
})

test('a skill holds 256 files and 10 MB', async () => {
  const { host, edit, personal } = await setUp()
  const filled = (count: number, content: string) =>
    Object.fromEntries(Array.from({ length: count }, (_, n) => [`${n}.txt`, content]))
  writeSkill(personal, 'qc', filled(254, ''))
  await edit('last.txt', '')
  await expect(edit('more.txt', '')).rejects.toThrow('256 files')
  const content = 'x'.repeat(2_000_000)
  writeSkill(personal, 'big', filled(4, content))
  await expect(host.call('skills.edit', { name: 'big', path: 'x', content })).rejects.toThrow('10000000 bytes in all')
})

test('publishing refuses a draft that cannot load, and a folder that no version could hold', async () => {
  const { edit, qc, personal } = await setUp()
  expect((await edit('notes.md', 'x')).warnings).toEqual([expect.stringContaining('cannot be loaded yet')])
  await expect(qc('publish')).rejects.toThrow('no file named exactly SKILL.md')
  await edit('SKILL.md', manifest('qc'))
  const folder = writeSkill(personal, 'qc')
  symlinkSync('SKILL.md', join(folder, 'link'))
  await expect(qc('publish')).rejects.toThrow('It would be lost')
  await expect(qc('delete', { scope: 'personal' })).rejects.toThrow('It would be lost')
  expect(readdirSync(folder).sort()).toEqual(['SKILL.md', 'link'])
})

test('publishing says so when another skill still takes precedence', async () => {
  const { edit, qc, project } = await setUp()
  writeSkill(project, 'qc')
  await edit('notes.md', 'x')
  expect(await qc('publish')).toMatchObject({ scope: 'personal', in_effect: 'project' })
})

test('what others load changes only by approval, which covers only the draft that was there', async () => {
  const { host, edit, qc, personal } = await setUp({ rules: [], attended: true })
  async function answered(method: string, decision: 'allow' | 'deny', input = {}, meanwhile = async () => {}) {
    const outcome = qc(method, input).catch((error) => error.code)
    const { id, target } = await nextApproval(host)
    expect(target).toBe('qc')
    await meanwhile()
    await host.answerApproval(id, { decision })
    return outcome
  }
  await edit('SKILL.md', manifest('qc'))
  expect(await answered('publish', 'deny')).toBe('denied')
  expect(await answered('publish', 'allow', {}, () => edit('late.md', 'x'))).toBe('conflict')
  expect(existsSync(personal)).toBe(false)
  const { version_id } = await answered('publish', 'allow')
  expect([await answered('delete', 'deny'), await answered('rollback', 'deny', { version_id })]).toEqual([
    'denied',
    'denied',
  ])
  expect(await qc('status')).toMatchObject({ version_id })
})

test('a secret is masked in drafts, even if it is learnt later', async () => {
  const { host, edit, qc } = await setUp({ plugins: [skills, credentials], unattendedApproval: 'allow' })
  const value = 'correct-horse-battery'
  await edit('SKILL.md', manifest('qc', 'x', `Use ${value}`))
  await host.call('credentials.set', { name: 'KEY', value })
  expect((await edit('later.md', value)).warnings).toEqual([expect.stringContaining('was masked')])
  expect((await qc('read')).content).toMatch(/^Use \S+/m)
  expect(storedText(host.settings.dataDir)().join()).not.toContain(value)
})

test.each(['personal', 'project'])('and in a %s skill that the session has published', async (scope) => {
  const { host, edit, qc } = await setUp({ plugins: [skills, credentials], unattendedApproval: 'allow' })
  await edit('SKILL.md', manifest('qc', 'x', 'Use correct-horse-battery'))
  await qc('publish', { scope })
  await host.call('credentials.set', { name: 'KEY', value: 'correct-horse-battery' })
  const folder = scope === 'project' ? [host.workspace, '.agents/skills'] : [host.settings.dataDir, 'skills/personal']
  expect(readFileSync(join(...folder, 'qc/SKILL.md'), 'utf8')).toContain('Use [redacted]')
})
