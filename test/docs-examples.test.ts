import { mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import * as labhost from 'labhost'
import { afterAll, describe, expect, test } from 'vitest'
import { ConfigSchema } from '../core/config/schema.ts'
import { describeFacade, describeMethods } from './support/declarations.ts'
import { fenceIn } from './support/fuzz/fence.ts'
import { errorOf, evaluate, testHost } from './support/host.ts'
import { openLab } from './support/lab/lab.ts'
import { pages, problemsIn, readPage, writtenPages } from './support/manual.ts'

describe('Python', async () => {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
  const lab = await openLab(folder)
  fenceIn(lab.url)
  afterAll(() => lab.close().finally(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 })))
  const session = await lab.host.openSession()
  const run = (code: string) => session.call('kernel.execute', { code })
  const facade = await describeFacade()

  test('every call fits its method, in the docs and in the declarations', async () => {
    await run(readFileSync(new URL('support/calls.py', import.meta.url), 'utf8'))
    const wrongIn = (sources: string[]) =>
      evaluate({ run }, `[each for source in ${JSON.stringify(sources)} for each in wrong_calls(source)]`)
    const examples = (await describeMethods()).flatMap(({ example }) => example ?? [])
    expect(
      await wrongIn([
        ...pages.flatMap(({ blocks }) => blocks('python')).filter((code) => !code.includes('%%R')),
        ...examples,
      ]),
    ).toEqual([])
    expect(await wrongIn(['host.glob()', 'host.glob("*", depth=1)', 'print(host.science.seek)'])).toHaveLength(3)
  })

  test('every method that the prose names exists, with those arguments in that order', () => {
    const others = /^host\.(config\.ts|dna\.|science\.\w+\.|call\(|[A-Z])/
    const isReal = (name: string) => Object.keys(facade).some((each) => `${each}.`.startsWith(`${name}.`))
    function isWrong(span: string) {
      const [, prefix, name, given = ''] = /^(host\.)?([\w.]*\w)(?:\((.*)\))?$/.exec(span) ?? []
      if (!name || others.test(span) || (prefix && name in lab.host)) return false
      const parameters = facade[`host.${name}`]?.map((each) => each.split('=')[0])
      if (!parameters) return prefix && !isReal(`host.${name}`)
      const places = [...given.matchAll(/(?:^|, )(\w+)(?==|,|$)/g)].map(([, each]) => parameters.indexOf(each))
      return places.some((place, index) => place <= (places[index - 1] ?? -1))
    }
    expect(problemsIn(({ spans }) => spans.filter(isWrong))).toEqual([])
    expect(['host.seek', 'glob(path, pattern)', 'glob(pattern, depth=1)'].filter(isWrong)).toHaveLength(3)
  })

  const cellsOf = ({ fences }) =>
    fences.flatMap(({ language, marks, code }) => (language === 'python' && !marks ? code : []))

  test.each(writtenPages.filter((page) => cellsOf(page).length > 0))('the cells of $path run', async (page) => {
    for (const code of cellsOf(page)) {
      const cell = await run(code)
      expect(cell.status, `${code}${errorOf(cell)?.evalue}`).toBe('ok')
    }
  })
})

describe('TypeScript', () => {
  const blocks = pages.flatMap(({ path, blocks }) => blocks('ts').map((code) => ({ path, code })))
  const imports = /^import \{(.*)\} from '(labhost.*)'$/gm

  /** Runs an example that has no type annotations, and returns its default export. */
  function execute(code: string, given: object = {}) {
    const body = code
      .replace(imports, "const {$1} = await load('$2')")
      .replace(/^import .*/gm, '')
      .replace('export default', 'return')
    const scope = { ...labhost, ...given, load: (name: string) => import(name) }
    return new Function(...Object.keys(scope), `return (async () => {\n${body}\n})()`)(...Object.values(scope))
  }

  test('every import exists', async () => {
    for (const [, names, from] of blocks.flatMap(({ code }) => [...code.matchAll(imports)])) {
      const values = names.split(',').flatMap((name) => (name.includes('type ') ? [] : name.trim()))
      expect(Object.keys(await import(from))).toEqual(expect.arrayContaining(values))
    }
  })

  const isSettings = (code: string) => /^\w+(?=:)/.exec(code)?.[0] in ConfigSchema.shape
  const configs = blocks.filter(({ code }) => isSettings(code))

  test.each(configs)('a host starts with the settings in $path', async ({ code }) => {
    const host = await testHost(await execute(`return {${code}}`))
    expect(await host.call('todo_read')).toBeDefined()
  })

  test('the plugin in extending.md passes its test', async () => {
    const examples = readPage('docs/extending.md').blocks('ts')
    const dna = await execute(examples[0])
    const testing = examples.find((code) => code.includes('createTestHost'))
    // It gets a host with the tests' Python.
    await execute(testing.replace(/^import .*/, ''), { dna, createTestHost: testHost })
  })
})
