import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { brokenJson, unlessRefused } from '../../test/support/fuzz/values.ts'
import { tempFolder } from '../../test/support/host.ts'
import { UsageError } from '../exit.ts'
import { splitScript } from './percent.ts'
import { readCells } from './read-cells.ts'

test('any notebook gives cells of code, or a usage error that names the file', () => {
  const file = join(tempFolder(), 'odd.ipynb')
  const cell = { cell_type: 'code', source: ['1\n', '2'], metadata: { tags: ['raises-exception'] } }
  const notebook = { nbformat: 4, metadata: { kernelspec: { language: 'python' } }, cells: [cell] }
  const isRefusal = (error: Error) => error instanceof UsageError && error.message.includes(file)
  fc.assert(
    fc.property(fc.oneof(brokenJson(notebook), fc.uint8Array()), (content) => {
      writeFileSync(file, content)
      for (const { code } of unlessRefused(() => readCells(file), isRefusal) ?? []) expect(code).toMatch(/\S/)
    }),
  )
})

test('splitting a script loses no code, whatever quotes and markers it holds', () => {
  const piece = fc.constantFrom('code', '\n# %%\n', '"""', "'''", '"', "'", '\\', '\n', '\r\n', '\r', '\u2028', '\0')
  const count = (text: string) => text.split('code').length
  fc.assert(
    fc.property(fc.string({ unit: piece, maxLength: 30 }), (script) => {
      expect(
        count(
          splitScript(script)
            .map(({ code }) => code)
            .join('\n'),
        ),
      ).toBe(count(script))
    }),
  )
})
