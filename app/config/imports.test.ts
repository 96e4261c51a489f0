import { symlinkSync } from 'node:fs'
import { join, relative } from 'node:path'
import { expect, test } from 'vitest'
import { tempFolder } from '../../test/support/host.ts'
import { filesRunBy } from './imports.ts'

async function foundIn(folder: string) {
  const files = await filesRunBy(join(folder, 'host.config.ts'))
  return files.map((file) => relative(folder, file)).filter((name) => name !== 'host.config.ts')
}

test.each([
  ['a chain that comes back', 'import "./a.ts"', { 'a.ts': 'export * from "./b/c"', 'b/c.ts': 'import "../a.ts"' }],
  ['data', 'import a from "./a.json" with { type: "json" }; export default a', { 'a.json': '{}' }],
  ['a later import', 'export default () => import("./a.ts")', { 'a.ts': '' }],
  ['CommonJS', 'import "./a.cjs"', { 'a.cjs': 'require("./b")', 'b.js': '' }],
  ['a file that the loader would take in place of another', 'import "./a.js"', { 'a.js': '', 'a.ts': '' }],
  // biome-ignore lint/suspicious/noTemplateCurlyInString: it is the config's.
  ['a pattern', 'await import(`./p/${process.env.A}.ts`)', { 'p/a.ts': 'import "../b.ts"', 'b.ts': '' }],
  ['a computed name', 'await import(process.env.A)', { 'a.ts': '', 'p/b.js': '' }],
  [
    'createRequire',
    'import { createRequire } from "node:module"; createRequire(import.meta.url)("./a")',
    { 'a.js': '' },
  ],
  ['an escaped name', 'import "./a%20b.ts"', { 'a b.ts': '' }],
  ['a file that cannot be parsed', 'import "./a.ts"; import "./absent.ts"', { 'a.ts': 'export {' }],
])('%s is found', async (_, config, files) => {
  expect(await foundIn(tempFolder({ 'host.config.ts': config, ...files }))).toEqual(Object.keys(files).sort())
})

test('a package is known by its entry and manifest, one that is linked is followed, and the rest is left', async () => {
  const folder = tempFolder({
    'host.config.ts': 'import "labhost"; import "node:fs"; import "installed"; import "linked"; import "#own"',
    'package.json': '{"imports": {"#own": "./own.ts"}}',
    'own.ts': '',
    'unused.ts': '',
    'node_modules/installed/package.json': '{}',
    'node_modules/installed/index.js': 'require("./inner.js")',
    'node_modules/installed/inner.js': '',
    'lib/index.js': 'require("./inner.js")',
    'lib/inner.js': '',
  })
  symlinkSync('../lib', join(folder, 'node_modules/linked'))
  expect(await foundIn(folder)).toEqual([
    'lib/index.js',
    'lib/inner.js',
    'node_modules/installed/index.js',
    'node_modules/installed/package.json',
    'own.ts',
  ])
})
