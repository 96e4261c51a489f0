import { execFileSync } from 'node:child_process'
import { chmodSync, linkSync, mkdirSync, symlinkSync, truncateSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import fc from 'fast-check'
import files from 'labhost/plugins/files'
import { describe, expect, test } from 'vitest'
import { tempFolder, testHost } from '../../test/support/host.ts'
import { Smallest } from './search/collection.ts'
import { Glob } from './search/pattern.ts'

const project = {
  'a.py': 'import os\nneedle = 1\n',
  'data/b.csv': '\uFEFFneedle,2\r\nhay\r\nthe needle\r\n',
  'data/deep/c.py': 'needle\n',
  'data/odd\nname:1.txt': 'needle',
  'image.png': 'needle\0',
  '.gitignore': 'data\n',
  '.ENV': 'needle',
  'vault/x.py': 'needle',
  'token.json': 'needle',
}

function projectFolder() {
  const folder = tempFolder(project)
  const outside = tempFolder({ 'far.py': 'needle', 'linked.py': 'needle' })
  symlinkSync('vault', join(folder, '.ssh'))
  symlinkSync(outside, join(folder, 'away'))
  symlinkSync('a.py', join(folder, 'same.py'))
  symlinkSync('vault/x.py', join(folder, 'sly.py'))
  linkSync(join(outside, 'linked.py'), join(folder, 'hard.py'))
  execFileSync('mkfifo', [join(folder, 'pipe.py')])
  return folder
}

async function hostIn(workspace: string, options = {}, mounts: string[] = []) {
  // Folders that are older than a clock tick are searched by name, which is the usual case.
  await setTimeout(40)
  return testHost({ plugins: [files], workspace, mounts, options: { files: options } })
}

describe.each([undefined, 'libc'])('opened via %s', (openVia) => {
  test('list_dir shows all but the secrets', async () => {
    const host = await hostIn(projectFolder(), { openVia })
    const { entries, ...counters } = await host.call('list_dir')
    expect(entries.map(({ name, is_dir, size_bytes }) => [name, is_dir, size_bytes])).toEqual([
      ['.gitignore', false, 5],
      ['a.py', false, 21],
      ['away', false, null],
      ['data', true, null],
      ['hard.py', false, 6],
      ['image.png', false, 7],
      ['pipe.py', false, null],
      ['same.py', false, 21],
      ['token.json', false, 6],
    ])
    expect(counters).toMatchObject({ count: 9, total_count: 9, dropped: 0, truncated: false, scan_truncated: false })
    await expect(host.call('list_dir', { path: 'a.py' })).rejects.toThrow(/not a folder/)
  })

  test('glob finds files', async () => {
    const host = await hostIn(projectFolder(), { openVia })
    const glob = async (pattern: string, path?: string) => (await host.call('glob', { pattern, path })).matches
    expect(await glob('**/*.py')).toEqual(['a.py', 'data/deep/c.py', 'hard.py', 'same.py'])
    expect(await glob('*.{csv,py}', 'data')).toEqual(['data/b.csv'])
    expect(await glob('deep/../[a-b].???', 'data')).toEqual(['data/b.csv'])
    expect(await glob(`${host.workspace}/*/*/c.py`)).toEqual(['data/deep/c.py'])
    expect(await glob('missing/*')).toEqual([])
    await expect(glob('*', 'missing')).rejects.toMatchObject({ code: 'not_found' })
    await expect(glob('../*')).rejects.toMatchObject({ code: 'denied' })
    await expect(glob('away/*')).rejects.toMatchObject({ code: 'denied' })
    await expect(glob('{a,b}'.repeat(30))).rejects.toMatchObject({ code: 'too_large' })
  })

  test('grep finds lines, and none from a secret, sensitive, linked or binary file', async () => {
    const host = await hostIn(projectFolder(), { openVia })
    expect(await host.call('grep', { pattern: '^needle|needle$' })).toMatchObject({
      matches: [
        { file: 'a.py', line: 2, text: 'needle = 1' },
        { file: 'data/b.csv', line: 1, text: 'needle,2' },
        { file: 'data/b.csv', line: 3, text: 'the needle' },
        { file: 'data/deep/c.py', line: 1, text: 'needle' },
        { file: 'data/odd\nname:1.txt', line: 1, text: 'needle' },
      ],
      total_count: 5,
      truncated: false,
      withheld: ['token.json'],
    })
    const found = async (input: object) =>
      (await host.call('grep', { pattern: 'needle', ...input })).matches.map(({ file }) => file)
    expect(await found({ include: '*.py' })).toEqual(['a.py', 'data/deep/c.py'])
    expect(await found({ include: 'deep/*.{py,R}', path: 'data' })).toEqual(['data/deep/c.py'])
    expect(await found({ path: 'same.py' })).toEqual(['a.py'])
    await expect(found({ path: 'image.png' })).rejects.toThrow(/binary/)
    await expect(found({ path: 'hard.py' })).rejects.toThrow(/hard links/)
  })

  test('grep in a mount gives the same lines', async () => {
    const mount = tempFolder({ ...project, 'vault/x.py': '' })
    const host = await hostIn(tempFolder(), { openVia }, [mount])
    const { matches, ...rest } = await host.call('grep', { pattern: 'needle', path: mount })
    expect(matches[0]).toEqual({ file: join(mount, 'a.py'), line: 2, text: 'needle = 1' })
    expect(rest).toMatchObject({ total_count: 5, truncated: false, withheld: [join(mount, 'token.json')] })
  })
})

describe('what a search skips', () => {
  async function ask(host, method, input) {
    const notices = []
    const result = await host.call(method, input, { onNotice: (notice) => notices.push(notice) })
    return { ...result, told: notices.find(({ kind }) => kind === 'files_skipped')?.message }
  }

  test('is counted by reason, whether or not it would match', async () => {
    const host = await hostIn(projectFolder())
    for (const pattern of ['needle', 'absent']) {
      const { skipped, skipped_by_reason, told } = await ask(host, 'grep', { pattern })
      expect(skipped_by_reason).toEqual({ hard_link: 1, link: 2, binary: 1, special: 1, sensitive: 1, hidden: 4 })
      expect([skipped, told]).toEqual([10, expect.stringMatching(/skipped 10 .*hard links.*hard\.py.*away, same\.py/)])
      expect(told).not.toMatch(/ENV|ssh|vault|sly/)
    }
    const reasons = async (method, input) => (await host.call(method, input)).skipped_by_reason
    expect(await reasons('grep', { pattern: 'x', include: '*.csv' })).toEqual({ link: 1, hidden: 4 })
    expect(await reasons('glob', { pattern: '**/*.py' })).toEqual({ link: 1, special: 1, hidden: 4 })
    expect(await reasons('list_dir')).toEqual({ hidden: 4 })
  })

  test('is counted in a mount too', async () => {
    const mount = tempFolder({ a: 'hit', 'image.png': '\0', '.env': 'hit' })
    linkSync(join(mount, 'a'), join(mount, 'b'))
    const found = await (await hostIn(tempFolder(), {}, [mount])).call('grep', { pattern: 'hit', path: mount })
    expect([found.count, found.skipped_by_reason]).toEqual([0, { hard_link: 2, binary: 1, hidden: 1 }])
  })

  test('does not give away a denied name to one who guesses it', async () => {
    const workspace = tempFolder({ 'raw/smith.csv': 'hit' })
    const host = await testHost({
      plugins: [files],
      workspace,
      rules: [{ method: '*', target: 'raw/*', decision: 'deny' }],
    })
    const right = await ask(host, 'glob', { pattern: '*/smith*' })
    expect(right).toMatchObject({ count: 0, skipped: 1 })
    expect(await ask(host, 'glob', { pattern: '*/jones*' })).toEqual(right)
  })

  test('is nothing among text files, even empty ones', async () => {
    const host = await hostIn(tempFolder({ a: 'hay', empty: '', b: 'hit' }))
    const { matches, skipped, told } = await ask(host, 'grep', { pattern: 'hit' })
    expect([matches.length, skipped, told]).toEqual([1, undefined, undefined])
  })
})

test('searches leave out exactly what read_file refuses', async () => {
  const name = fc.constantFrom('a', 'B', 'gh', '.config', '.ſſh', 'x.PEM', '.env.example', 'Credentials')
  const path = fc.array(name, { minLength: 1, maxLength: 3 }).map((names) => names.join('/'))
  const links = fc.array(fc.tuple(name, path), { maxLength: 3 })
  const property = fc.asyncProperty(fc.array(path, { minLength: 8 }), links, async (given, links) => {
    const paths = [...new Set(given)].filter((each) => !given.some((other) => other.startsWith(`${each}/`)))
    const workspace = tempFolder({ ...Object.fromEntries(paths.map((each) => [`in/${each}`, 'hit'])), 'by/a.txt': '' })
    for (const [link, target] of new Map(links)) symlinkSync(`../in/${target}`, join(workspace, 'by', link))
    const host = await hostIn(workspace)
    const [readable, listed] = [[], []]
    for (const path of paths.map((each) => `in/${each}`).sort()) {
      const refusal = await host.call('read_file', { path }).then(() => '', String)
      if (!refusal) readable.push(path)
      if (!refusal.includes('is a secret path')) listed.push(path)
    }
    expect((await host.call('grep', { pattern: 'hit' })).matches.map(({ file }) => file)).toEqual(readable)
    expect((await host.call('glob', { pattern: 'in/**' })).matches).toEqual(listed)
  })
  const examples = [
    [
      ['a/gh/a', 'a/a', 'B/a', 'gh'],
      [
        ['.config', 'a'],
        ['Credentials', 'B'],
        ['x.PEM', 'gh'],
      ],
    ],
  ]
  await fc.assert(property, { seed: 1, numRuns: 15, examples })
})

test('collections keep the first by name, and count the rest', async () => {
  const names = Array.from({ length: 300 }, (_, index) => `f${String(index).padStart(3, '0')}`)
  const folder = tempFolder(Object.fromEntries(names.map((name) => [name, `hit ${'x'.repeat(2000)}\nhit\n`])))
  const host = await hostIn(folder, { listEntries: 7 })
  const counters = { count: 7, total_count: 300, dropped: 293, truncated: true, scan_truncated: false }
  expect(await host.call('glob', { pattern: '*' })).toEqual({ matches: names.slice(0, 7), ...counters })
  expect(await host.call('list_dir')).toMatchObject(counters)

  for (const searcher of [host, await hostIn(tempFolder(), {}, [folder])]) {
    const found = await searcher.call('grep', { pattern: 'hit', path: folder })
    expect(found).toMatchObject({ count: 200, total_count: 600, dropped: 400, truncated: true, scan_truncated: false })
    expect(found.matches[0].text).toBe(`hit ${'x'.repeat(395)}…`)
    expect(found.matches.at(-1)).toMatchObject({ file: expect.stringMatching(/f099$/), line: 2 })
  }
})

describe.each(['the workspace', 'a mount', 'one file'])('grep agrees with read_file in %s', (where) => {
  const text = 'id,name\nS1,Zoë\n\nS2,5 µl\nS20,Zoë\n'

  async function grepIn(content, pattern, options = {}) {
    const folder = tempFolder({ 'a.csv': content, 'wide.txt': `a${'€'.repeat(100_000)}`, 'image.png': '\0' })
    const host = await (where === 'a mount' ? hostIn(tempFolder(), options, [folder]) : hostIn(folder, options))
    const [file, notices] = [join(folder, 'a.csv'), []]
    const onNotice = ({ kind, message }) => kind === 'files_not_utf8' && notices.push(message)
    const found = await host.call('grep', { pattern, path: where === 'one file' ? file : folder }, { onNotice })
    const lines = found.matches.map(({ line, text }) => [line, text])
    return { ...found, lines, notices, read: await host.call('read_file', { path: file }) }
  }

  test.each([
    ['CR', text.replaceAll('\n', '\r'), 3],
    ['CR and a byte order mark', `\uFEFF${text.replaceAll('\n', '\r')}`, 3],
    ['CRLF', text.replaceAll('\n', '\r\n'), 3],
    ['a progress bar', `1%\r2%\n${text}`, 3],
  ])('on the lines of a file with %s', async (_, content, total_count) => {
    const found = await grepIn(content, '^S2|Zoë$')
    const numbered = found.read.content.split('\n').map((line, index) => [index + 1, line])
    const lines = numbered.filter(([, line]) => /^S2|Zoë$/.test(line))
    expect(found).toMatchObject({ lines, total_count, truncated: false, notices: [] })
  })

  test('on how many lines of a long CR file match', async () => {
    const found = await grepIn('hit\r'.repeat(200_000), 'hit', { grepHits: 1 })
    expect(found).toMatchObject({ lines: [[1, 'hit']], total_count: 200_000, scan_truncated: false })
  })

  test.each(['Zoë', 'Zo.$', 'Zo'])('that a file is not UTF-8, where that bears on %s', async (pattern) => {
    const { read, notices } = await grepIn(Buffer.from('x\n'.repeat(50_000) + text, 'latin1'), pattern)
    expect(read.binary).toBe(true)
    expect(notices).toEqual([expect.stringMatching(/^Not UTF-8: \S*a\.csv, so/)])
  })
})

test('a scan that is cut short says so', async () => {
  const mount = tempFolder({ 'in/a': 'hit', 'in/b': 'hit', 'in/c': 'hit' })
  const path = join(mount, 'in')
  const host = await testHost({
    plugins: [files],
    mounts: [mount],
    unsearched: [mount],
    options: { files: { scanEntries: 2 } },
  })
  const cut = { count: 2, truncated: true, scan_truncated: true, scan_note: expect.stringContaining('scanEntries') }
  expect(await host.call('list_dir', { path })).toMatchObject(cut)
  expect(await host.call('glob', { pattern: '*', path })).toMatchObject(cut)
  expect(await host.call('grep', { pattern: 'hit', path })).toMatchObject(cut)
})

test('grep gives up on an endless file, and says so', async () => {
  const folder = tempFolder({ 'endless.txt': 'text\n'.repeat(20_000) })
  truncateSync(join(folder, 'endless.txt'), 2 ** 39)
  const host = await hostIn(folder, { scanSeconds: 0.3 })
  expect(await host.call('grep', { pattern: 'hit', path: 'endless.txt' })).toMatchObject({ scan_truncated: true })
})

test.skipIf(process.getuid?.() === 0)('a file that cannot be read is not taken for one with no match', async () => {
  const folder = tempFolder({ 'closed.txt': 'hit' })
  chmodSync(join(folder, 'closed.txt'), 0)
  for (const host of [await hostIn(folder), await hostIn(tempFolder(), {}, [folder])])
    expect(await host.call('grep', { pattern: 'hit', path: folder })).toMatchObject({ count: 0, scan_truncated: true })
})

test('a bad pattern is explained, and a hard one is answered', async () => {
  const host = await hostIn(tempFolder())
  await expect(host.call('grep', { pattern: 'f(' })).rejects.toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining('unclosed group'),
  })
  const path = join(host.workspace, 'a'.repeat(250), 'a'.repeat(250))
  mkdirSync(dirname(path))
  writeFileSync(path, `${'a'.repeat(10_000)}!\n--files\n`)
  expect(await host.call('grep', { pattern: '(a+)+$' })).toMatchObject({ count: 0, truncated: false })
  expect(await host.call('grep', { pattern: '--files' })).toMatchObject({ count: 1 })
  expect(await host.call('glob', { pattern: `**/${'*a'.repeat(100)}b` })).toMatchObject({ count: 0, truncated: false })
})

test('a glob agrees with its regular expression, and enters every folder on the way to a match', () => {
  const name = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 3 })
  const parts = fc.array(fc.oneof(name('a', 'b', '*', '?'), fc.constant('**')), { minLength: 1, maxLength: 4 })
  const property = fc.property(parts, fc.array(name('a', 'b'), { minLength: 1, maxLength: 4 }), (steps, names) => {
    const source = steps.map((step) =>
      step === '**' ? '(\\w+/)*' : `${step.replaceAll('*', '\\w*').replaceAll('?', '\\w')}/`,
    )
    const glob = new Glob(steps.join('/'))
    const matches = glob.matches(names.join('/'))
    expect(matches).toBe(new RegExp(`^${source.join('')}$`).test(`${names.join('/')}/`))
    for (let depth = 1; matches && depth < names.length; depth++)
      expect(glob.reachesInto(names.slice(0, depth).join('/'))).toBe(true)
  })
  fc.assert(property, { seed: 1, numRuns: 2000 })
})

test('Smallest agrees with sorting everything', () => {
  const property = fc.property(
    fc.array(fc.string(), { size: 'medium' }),
    fc.integer({ min: 1, max: 9 }),
    (keys, size) => {
      const smallest = new Smallest<string>(size)
      for (const key of keys) smallest.offer(key, key)
      expect(smallest.items()).toEqual(keys.toSorted().slice(0, size))
    },
  )
  fc.assert(property, { seed: 1 })
})
