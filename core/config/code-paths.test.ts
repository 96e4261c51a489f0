import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { checkout } from '../../test/support/declarations.ts'
import { codePaths } from './code-paths.ts'

test('every folder that the build compiles is kept from cells', () => {
  const { include } = JSON.parse(readFileSync(join(checkout, 'tsconfig.build.json'), 'utf8'))
  const compiled = [...include, 'console'].map((name) => join(checkout, name))
  expect(codePaths(null, [], [])).toEqual(expect.arrayContaining(compiled))
})
