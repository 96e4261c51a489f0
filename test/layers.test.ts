import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { importFaults } from '../scripts/layers.js'
import { checkout } from './support/cli.ts'
import { tempFolder } from './support/host.ts'

const importing = (name: string) => `import type {\n  X,\n} from '${name}'\n`

test.each([
  ['lib/a.ts', '#sdk', false],
  ['sdk/a.ts', '#lib/ids', true],
  ['sdk/a.ts', '../core/host.ts', false],
  ['core/dispatch/stage.ts', '../plugins/registry.ts', true],
  ['core/dispatch/stage.ts', 'labhost/plugins/b/contract', false],
  ['plugins/a/index.ts', '#sdk', true],
  ['plugins/a/index.ts', 'labhost', false],
  ['plugins/a/deep/file.ts', '../index.ts', true],
  ['plugins/a/index.ts', 'labhost/plugins/b/contract', true],
  ['plugins/a/index.ts', 'labhost/plugins/b', false],
  ['plugins/a/index.ts', '../b/index.ts', false],
  ['plugins/a/deep/file.ts', '../../../core/host.ts', false],
  ['app/a.ts', '../plugins/b/index.ts', true],
  ['app/a.ts', '../cli/print.ts', false],
  ['cli/a.ts', 'labhost', true],
  ['cli/a.ts', '../test/support/cli.ts', false],
])('may %s import %s? %s', (file, imported, isAllowed) => {
  const root = tempFolder({ [file]: importing(imported), 'plugins/b/contract.ts': '', 'lib/ids.ts': '' })
  expect(importFaults(root)).toEqual(isAllowed ? [] : [expect.stringContaining(`${file} may not import`)])
})

test('a circle of imports is a fault once it spans folders', () => {
  const within = { 'core/a/x.ts': importing('./y.ts'), 'core/a/y.ts': "await import('./x.ts')\n" }
  expect(importFaults(tempFolder(within))).toEqual([])
  const across = { ...within, 'core/a/x.ts': importing('../b/z.ts'), 'core/b/z.ts': importing('../a/y.ts') }
  expect(importFaults(tempFolder(across))).toEqual(['These import each other: core/a/x.ts, core/a/y.ts, core/b/z.ts.'])
})

test.each([
  ['node:child_process', 1],
  ['node:path', 0],
])('lint keeps the shell plugin from starting programs: importing %s exits with %i', (imported, status) => {
  const file = 'plugins/bash/deep/file.ts'
  const cwd = tempFolder({
    'biome.json': readFileSync(join(checkout, 'biome.json')),
    [file]: `export { x } from '${imported}'\n`,
  })
  const lint = spawnSync(join(checkout, 'node_modules/.bin/biome'), ['lint', '--vcs-enabled=false', file], { cwd })
  expect([lint.status, lint.stderr.includes('noRestrictedImports')]).toEqual([status, status === 1])
})
