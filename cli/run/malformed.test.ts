import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { brokenJson, unlessRefused } from '../../test/support/fuzz/values.ts'
import { tempFolder } from '../../test/support/host.ts'
import { UsageError } from '../exit.ts'
import { splitScript } from './percent.ts'
import { readCells } from './read-cells.ts'

const source = fc.string({
  unit: fc.constantFrom('x', ' ', '\n', '"', '\\', '# %%', 'é', '🧬', '\u2028'),
  maxLength: 12,
})

test('a good notebook gives exactly its code cells that are to run, however it was saved', () => {
  const file = join(tempFolder(), 'good.ipynb')
  const cell = fc.record({
    type: fc.constantFrom('code', 'code', 'markdown', 'raw'),
    code: source,
    tags: fc.subarray(['raises-exception', 'skip-execution', 'parameters']),
    isInLines: fc.boolean(),
  })
  let accepted = 0
  fc.assert(
    fc.property(fc.array(cell), fc.constantFrom('', '\ufeff'), fc.constantFrom('\n', '\r\n'), (cells, mark, end) => {
      const saved = cells.map(({ type, code, tags, isInLines }) => ({
        cell_type: type,
        source: isInLines ? code.split(/(?<=\n)/) : code,
        metadata: { tags },
      }))
      writeFileSync(file, mark + JSON.stringify({ nbformat: 4, cells: saved }, null, 1).replaceAll('\n', end))
      const expected = cells
        .filter(({ type, code, tags }) => type === 'code' && /\S/.test(code) && !tags.includes('skip-execution'))
        .map(({ code, tags }) => ({ code, mayFail: tags.includes('raises-exception') }))
      expect(readCells(file)).toEqual(expected)
      accepted += expected.length
    }),
  )
  expect(accepted).toBeGreaterThan(20)
})

test('a good script gives exactly its cells, each with the line that it starts at', () => {
  const file = join(tempFolder(), 'good.py')
  const statement = fc.constantFrom('a = 1', 'b = "# %%"', 'c = """\n# %%\n"""', 'if a:\n    f("é")')
  const cell = fc.array(statement, { minLength: 1, maxLength: 3 }).map((statements) => statements.join('\n'))
  fc.assert(
    fc.property(fc.array(cell, { minLength: 1 }), fc.constantFrom('\n', '\r\n', '\r'), (cells, end) => {
      const sections = cells.map((code) => `# %%\n${code}\n`)
      writeFileSync(file, sections.join('').replaceAll('\n', end))
      const lineOf = (index: number) => sections.slice(0, index).join('').split('\n').length + 1
      expect(readCells(file)).toMatchObject(cells.map((code, index) => ({ code, inScript: { line: lineOf(index) } })))
    }),
  )
})

test('a damaged notebook gives cells of code, or a usage error that names the file', () => {
  const file = join(tempFolder(), 'odd.ipynb')
  const cell = { cell_type: 'code', source: ['1\n', '2'], metadata: { tags: ['raises-exception'] } }
  const notebook = { nbformat: 4, metadata: { kernelspec: { language: 'python' } }, cells: [cell] }
  const isRefusal = (error: Error) => error instanceof UsageError && error.message.includes(file)
  const outcomes = new Set()
  fc.assert(
    fc.property(fc.oneof(brokenJson(notebook), fc.uint8Array()), (content) => {
      writeFileSync(file, content)
      const cells = unlessRefused(() => readCells(file), isRefusal)
      for (const { code } of cells ?? []) expect(code).toMatch(/\S/)
      outcomes.add(cells ? cells[0]?.code : 'refused')
    }),
  )
  // Damage to what is not read leaves the code as it was.
  expect([...outcomes]).toEqual(expect.arrayContaining(['refused', '1\n2']))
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
