import { execFileSync } from 'node:child_process'
import { linkSync, mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, definePlugin, z } from 'labhost'
import { expect, test } from 'vitest'
import { tempFolder, testHost } from '../../test/support/host.ts'
import { skillCatalogue } from './contract.ts'
import { allowChanges, foldersOf, manifest, names, writeSkill } from './fixtures/skill-files.ts'
import skills from './index.ts'

const bundled = ['anndata-first-look', 'literature-search', 'variant-lookup']

const prompter = definePlugin({
  id: 'prompter',
  apiVersion: 1,
  needs: { skillCatalogue },
  methods: {
    prompt: defineMethod({
      name: 'prompt',
      summary: 'What a system prompt would list.',
      input: z.strictObject({}),
      output: z.array(z.unknown()),
      policy: { effect: 'read', default: 'allow', essential: true },
    }),
  },
  activate: ({ needs }) => ({ prompt: (_, { frame, session }) => needs.skillCatalogue.list(frame, session) }),
})

async function setUp(options = {}) {
  const host = await testHost({ plugins: [skills, prompter], rules: allowChanges, options: { skills: options } })
  return { host, ...foldersOf(host) }
}

test('bundled skills come before project ones, and those before personal ones', async () => {
  const { host, project, personal } = await setUp()
  for (const name of ['Variant_Lookup', 'both']) writeSkill(project, name)
  for (const name of ['both', 'own']) writeSkill(personal, name)
  const listed = await host.call('skills.list')
  expect(Object.fromEntries(listed.skills.map(({ name, origin }) => [name, origin]))).toEqual({
    ...Object.fromEntries(bundled.map((name) => [name, 'bundled'])),
    both: 'project',
    own: 'personal',
  })
  expect(listed.skills.flatMap(({ warnings }) => warnings)).toEqual([])
  expect(listed.skipped).toEqual([
    { name: 'Variant_Lookup', origin: 'project', reason: 'The bundled skill "variant-lookup" takes precedence.' },
    { name: 'both', origin: 'personal', reason: 'The project skill "both" takes precedence.' },
  ])

  const elsewhere = await testHost({ plugins: [skills], dataDir: host.settings.dataDir })
  expect(await elsewhere.call('skills.get', { name: 'both' })).toMatchObject({ origin: 'personal' })
})

test('a broken skill is skipped with its reason, and does not give way to the one that it hides', async () => {
  const { host, project, personal } = await setUp()
  writeSkill(project, 'broken', { 'SKILL.md': '---\nname: broken\n---\n' })
  writeSkill(personal, 'broken')
  writeSkill(project, 'folder', { 'SKILL.md': manifest('declared') })
  expect(names((await host.call('skills.list')).skills).sort()).toEqual([...bundled, 'folder'].sort())
  await expect(host.call('load_skill', { name: 'broken' })).rejects.toThrow('has no description')
  expect(await host.call('skills.read', { name: 'broken' })).toMatchObject({ content: '---\nname: broken\n---\n' })
  expect(await host.call('load_skill', { name: 'declared' })).toMatchObject({
    name: 'folder',
    warnings: [expect.stringContaining('names it "declared"')],
  })
})

test('search ranks names over descriptions over instructions, and sees a change at once', async () => {
  const { host, project } = await setUp()
  writeSkill(project, 'notes', { 'SKILL.md': manifest('notes', 'Keep notes.', 'Mention each doublet.') })
  writeSkill(project, 'cleanup', { 'SKILL.md': manifest('cleanup', 'Remove doublets.') })
  writeSkill(project, 'doublet-finder', { 'SKILL.md': manifest('doublet-finder', 'Score droplets.') })
  const found = async (query: string, limit?: number) => names(await host.call('search_skills', { query, limit }))
  expect(await found('the Doublets')).toEqual(['doublet-finder', 'cleanup', 'notes'])
  expect(await found('doublett', 1)).toEqual(['doublet-finder'])
  expect(await found('zebrafish')).toEqual([])
  writeSkill(project, 'notes', { 'SKILL.md': manifest('notes', 'About zebrafish.') })
  expect(await host.call('search_skills', { query: 'zebrafish' })).toMatchObject([
    { name: 'notes', origin: 'project', doc: 'Steps.', import: null, sidecar_gate: null },
  ])
})

test('load_skill forgives a near miss, but never picks among several or takes a sibling', async () => {
  const { host, project } = await setUp()
  for (const name of ['protein-folding', 'protein-docking', 'plate-a', 'grch37']) writeSkill(project, name)
  for (const name of ['Protein Folding', 'protein_folding', 'protien-folding', 'fold'])
    expect((await host.call('load_skill', { name })).content, name).toBe(manifest('protein-folding'))
  await expect(host.call('load_skill', { name: 'protein' })).rejects.toThrow('could mean several')
  for (const name of ['plate-b', 'grch38', '---'])
    await expect(host.call('load_skill', { name })).rejects.toThrow('does not exist')
})

test('a rule about a skill holds for every spelling of its name', async () => {
  const host = await testHost({ plugins: [skills], rules: [{ method: '*', target: 'plate-reader', decision: 'deny' }] })
  writeSkill(foldersOf(host).project, 'plate-reader')
  const name = 'Plate_Reader'
  for (const method of ['load_skill', 'skills.get', 'skills.read', 'skills.sidecar'])
    await expect(host.call(method, { name }), method).rejects.toThrow('denied by the rule')
  await expect(host.call('skills.edit', { name, path: 'x', content: '' })).rejects.toThrow('denied by the rule')
  await expect(host.call('load_skill', { name: 'plate' })).rejects.toThrow('denied by the rule')
})

test("a path that leaves the skill's folder is refused", async () => {
  const { host, project } = await setUp()
  writeSkill(project, 'a', { 'references/x.md': 'Notes', 'logo.png': Buffer.from([0x89, 0]), '.env': 'KEY=1' })
  writeSkill(project, 'b')
  for (const path of ['../b/SKILL.md', 'x/../../b/SKILL.md', '..\\b\\SKILL.md', join(project, 'b/SKILL.md'), '.env']) {
    await expect(host.call('skills.read', { name: 'a', path }), path).rejects.toMatchObject({ code: 'denied' })
    await expect(host.call('skills.edit', { name: 'a', path, content: '' })).rejects.toMatchObject({ code: 'denied' })
  }
  for (const name of ['../b', 'a/b', '..'])
    await expect(host.call('skills.edit', { name, path: 'x', content: '' })).rejects.toThrow('cannot name a skill')
  expect((await host.call('skills.read', { name: 'a', path: '.\\references\\x.md' })).content).toBe('Notes')
  expect(await host.call('skills.read', { name: 'a', path: 'logo.png' })).toMatchObject({
    content: 'iQA=',
    encoding: 'base64',
  })
  expect((await host.call('skills.get', { name: 'a' })).files).toEqual(['SKILL.md', 'logo.png', 'references/x.md'])
})

test('links and pipes in the workspace are neither followed nor waited for', async () => {
  const { host, project } = await setUp()
  const outside = tempFolder({ 'x/SKILL.md': manifest('x', 'Private'), 'hard.md': manifest('hard', 'Private') })
  const good = writeSkill(project, 'good')
  symlinkSync(join(outside, 'x'), join(good, 'references'))
  symlinkSync(join(outside, 'x'), join(project, 'linked'))
  for (const name of ['pipe', 'soft', 'hard']) mkdirSync(join(project, name))
  execFileSync('mkfifo', [join(project, 'pipe/SKILL.md'), join(project, 'fifo'), join(good, 'kernel.py')])
  symlinkSync(join(outside, 'x/SKILL.md'), join(project, 'soft/SKILL.md'))
  linkSync(join(outside, 'hard.md'), join(project, 'hard/SKILL.md'))

  const listed = await host.call('skills.list')
  expect(JSON.stringify(listed)).not.toContain('Private')
  expect(names(listed.skipped)).toEqual(['fifo', 'hard', 'linked', 'pipe', 'soft'])
  await expect(host.call('skills.read', { name: 'good', path: 'references/SKILL.md' })).rejects.toThrow('is a link')
  expect(await host.call('skills.get', { name: 'good' })).toMatchObject({
    files: ['SKILL.md'],
    sidecar_gate: { ok: false, error: '"kernel.py" is not a regular file.' },
  })

  rmSync(project, { recursive: true })
  symlinkSync(outside, project)
  expect((await host.call('skills.list')).skipped).toMatchObject([{ name: null, origin: 'project' }])
  await host.call('skills.edit', { name: 'x', path: 'SKILL.md', content: manifest('x') })
  await expect(host.call('skills.publish', { name: 'x', scope: 'project' })).rejects.toThrow(/is a link/)
})

test('what is over a limit is skipped, and the limit is named', async () => {
  const { host, project, personal } = await setUp({ scopeSkills: 3, scopeBytes: 8000, fileBytes: 10_000 })
  for (const name of ['a', 'b', 'c', 'd']) writeSkill(personal, name)
  writeFileSync(join(writeSkill(project, 'huge'), 'SKILL.md'), Buffer.alloc(10_001))
  for (const name of ['long', 'next']) writeSkill(project, name, { 'SKILL.md': manifest(name, 'x', 'x'.repeat(9000)) })
  const { skipped } = await host.call('skills.list')
  expect(skipped.map(({ name, reason }) => [name, /options\.skills\.(\w+)/.exec(reason)?.[1]])).toEqual([
    [null, 'scopeSkills'],
    ['huge', 'fileBytes'],
    ['next', 'scopeBytes'],
  ])
})

test('to a caller limited to "a", every method says of "b" what it says of a skill that never was', async () => {
  const { host, personal } = await setUp()
  writeSkill(personal, 'a')
  await host.call('skills.edit', { name: 'b', path: 'SKILL.md', content: manifest('b', 'Hidden') })
  const { version_id } = await host.call('skills.publish', { name: 'b' })
  await host.call('skills.edit', { name: 'b', path: 'notes.md', content: 'Hidden' })
  writeSkill(personal, 'c', { 'SKILL.md': 'Broken' })
  const child = host.narrow(host.session, { allowlists: { skills: ['a'] } })

  const calls = {
    ...Object.fromEntries(
      ['get', 'read', 'sidecar', 'publish', 'delete', 'status', 'history'].map((method) => [`skills.${method}`, {}]),
    ),
    load_skill: {},
    'skills.edit': { path: 'SKILL.md', content: 'x' },
    'skills.remove_file': { path: 'SKILL.md' },
    'skills.rollback': { version_id },
  }
  for (const [method, input] of Object.entries(calls)) {
    for (const name of ['b', 'B', 'z', 'variant-lookup']) {
      await expect(child.call(method, { name, ...input }), `${method} ${name}`).rejects.toMatchObject({
        code: 'not_found',
        message: `The skill "${name}" does not exist. Find one with search_skills.`,
      })
    }
  }
  await expect(child.call('skills.rollback', { name: 'a', version_id })).rejects.toThrow('has no version')
  expect(await child.call('skills.list')).toMatchObject({ skills: [{ name: 'a' }], skipped: [] })
  expect(await child.call('search_skills', { query: 'hidden b' })).toEqual([])
  expect(await child.call('skills.edit', { name: 'a', path: 'x.md', content: 'x' })).toMatchObject({ ok: true })

  expect(await child.call('prompt')).toEqual([{ name: 'a', description: 'About a.' }])
  expect(names(await host.call('prompt'))).toEqual([...bundled, 'a', 'b'].sort())
  expect(await host.narrow(child, { allowlists: { skills: ['b'] } }).call('prompt')).toEqual([])
  expect(await host.narrow(host.session, { capabilities: [] }).call('prompt')).toEqual([])
})
