import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { packageSources } from 'labhost/plugins/sandbox/contract'
import { expect, test } from 'vitest'
import { tempFolder } from '../../test/support/host.ts'
import { pythonPackagesIn } from './installed.ts'
import { condaRange, isInRange } from './python-range.ts'
import { Store } from './store.ts'

test.for([
  ['', '3.11.7', true],
  ['3.11', '3.11.7', true],
  ['==3.11.*', '3.12.0', false],
  ['>=3.9, <3.11', '3.10.4', true],
  ['>=3.9,<3.11', '3.11.0', false],
  ['~=3.10', '3.13.1', true],
  ['~=3.10.2', '3.11.0', false],
  ['!=3.11.*', '3.11.7', false],
  ['>3.11', '3.11.7', true],
])('the range %j and Python %s: %s', ([range, version, expected]) => {
  expect(isInRange(version, range)).toBe(expected)
})

test('conda gets the newest Python only where it is asked for, and a range that is none is refused', () => {
  expect(condaRange('3.12', [])).toBe('python >=3.10,3.12.*,<3.14')
  expect(condaRange('>=3.14', [])).toBe('python >=3.10,>=3.14')
  expect(condaRange('', ['python=3.14'])).toBe('python >=3.10')
  expect(() => isInRange('3.11.0', 'latest')).toThrow('is no version of Python')
})

test("a package's checksum is that of its own files, whoever installed it", () => {
  const own = 'a.py,sha256=abc,1\r\na-1.dist-info/METADATA,sha256=def,2\r\n'
  const read = (files) => pythonPackagesIn(tempFolder(files), tempFolder())[0]
  const byPip = read({ 'A_b-1.dist-info/RECORD': `../../../bin/a,sha256=x,3\n__pycache__/a.pyc,,\n${own}` })
  const byUv = read({ 'a_b-1.dist-info/RECORD': `${own}a-1.dist-info/INSTALLER,sha256=y,2\n` })
  expect(byPip).toEqual({
    name: 'a-b',
    version: '1',
    source: 'index',
    sha256: null,
    contents_sha256: byUv.contents_sha256,
  })
  expect(read({ 'a_b-1.dist-info/RECORD': own.replace('abc', 'abd') }).contents_sha256).not.toBe(byUv.contents_sha256)
  expect(read({ 'a-1.dist-info/direct_url.json': '{}' }).source).toBe('local')
})

const settingsWith = (env) => ({
  env,
  dataDir: '/none',
  cacheDir: tempFolder(),
  workspace: null,
  mounts: [],
  codePaths: [],
})

test("the user's indexes and channels are found, and their passwords stay behind", () => {
  const HOME = tempFolder({
    '.config/pip/pip.conf':
      '[global]\r\nindex-url = https://me:secret@a.example/simple\r\nextra-index-url =\r\n  https://b.example\r\n  https://c.example\r\n',
    '.condarc': 'channels:\n  - https://conda.example/t/0123456789abcdef-token/lab\n  - bioconda\n',
  })
  const options = { env: {}, passEnv: [] }
  expect(packageSources(settingsWith({ HOME }), options)).toMatchObject({
    indexes: ['https://a.example/simple', 'https://b.example', 'https://c.example'],
    channels: ['https://conda.example/lab', 'bioconda'],
  })
  const given = settingsWith({ HOME, UV_DEFAULT_INDEX: 'https://me:secret@d.example' })
  expect(packageSources(given, options).indexes[0]).toBe('https://d.example')
  expect(packageSources(given, { ...options, passEnv: ['UV_DEFAULT_INDEX'] }).indexes[0]).toContain('secret')
})

test('the store takes no file with another checksum, keeps a layer that is held, and leaves none that failed', async () => {
  const store = new Store(settingsWith(process.env), 'local')
  const file = { name: 'a', version: '1', url: 'https://a.example/a-1.whl', sha256: '0'.repeat(64) }
  await expect(store.add(file, [Buffer.from('other')])).rejects.toThrow('does not have the checksum')
  expect(store.has(file)).toBe(false)

  const [layer, signal] = [store.layerOf([file]), new AbortController().signal]
  await expect(store.hold(layer, [], signal, () => Promise.reject(new Error('no')))).rejects.toThrow('no')
  expect(store.isBuilt(layer)).toBe(false)
  await store.hold(layer, [], signal, async () => writeFileSync(join(layer, 'a'), ''))
  await store.sweep()
  expect(store.isBuilt(layer)).toBe(true)
  store.release(layer)
  await store.sweep()
  expect(store.isBuilt(layer)).toBe(false)
})
