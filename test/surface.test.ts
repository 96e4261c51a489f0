import { z } from 'labhost'
import { describe, expect, test } from 'vitest'
import { describeFacade } from './support/declarations.ts'
import { referenceFiles } from './support/reference/index.ts'
import { source } from './support/reference/markdown.ts'
import { breaks } from './support/surface/breaks.ts'
import { currentSurface } from './support/surface/current.ts'
import { shapeOf } from './support/surface/shape.ts'
import { releasedSurface } from './support/surface/snapshot.ts'

const facade = await describeFacade()
const released = releasedSurface()

test('the reference is current', async () => {
  for (const [path, text] of Object.entries(await referenceFiles()))
    expect(source(path), `${path}: run "npm run generate -- reference"`).toBe(text)
})

test('nothing that was released has been broken', async () => {
  expect(breaks(released, await currentSurface(facade))).toEqual([])
})

describe('the comparison', () => {
  const nothing = { names: {}, python: {}, input: {}, output: {} }
  const between = (section: string, was: unknown, now: unknown) =>
    breaks({ ...nothing, [section]: { it: was } }, { ...nothing, [section]: { it: now } }).join('; ')
  const betweenSchemas = (io: 'input' | 'output', ...fields: z.ZodRawShape[]) =>
    between(io, ...fields.map((each) => shapeOf(z.toJSONSchema(z.object(each), { io }), io)))

  test.each([
    ['names', 'values of labhost', 'createHost'],
    ['names', 'types of labhost', 'Host'],
    ['names', 'members of Host in labhost', 'close'],
    ['names', 'values of labhost/client', 'createClient'],
    ['names', 'error codes', 'denied 403'],
    ['names', 'paths that plugins serve', '/mcp'],
    ['names', 'feature flags', 'stage10'],
    ['names', 'methods that need no flag', 'bash'],
    ['names', 'variables', 'LABHOST_DATA_DIR'],
    ['python', 'host.science.iter', 'database'],
    ['input', 'science.search', 'limit?'],
    ['output', 'kernel.execute', 'outputs'],
    ['input', 'POST /v1/sessions', 'body'],
    ['output', 'GET /v1/approvals', 'approvals'],
    ['input', 'MCP tool run_cell', 'timeout?'],
    ['input', 'labhost', '--data-dir?'],
    ['input', 'labhost run', '--keep-going?'],
    ['input', 'config', 'rules?'],
    ['input', 'options.kernel', 'python?'],
  ])('misses neither "%s / %s" nor its %s, and lets them be added', (section, subject, part) => {
    const { [subject]: whole, ...others } = released[section]
    const entries = Object.entries(whole).filter((entry) => !entry.includes(part))
    const less = Array.isArray(whole) ? entries.map(([, name]) => name) : Object.fromEntries(entries)
    const [without, lessened] = [others, { ...others, [subject]: less }].map((all) => ({ ...released, [section]: all }))
    expect(breaks(released, without)).toEqual([`${subject} is gone`])
    expect(breaks(released, lessened)).toContainEqual(expect.stringContaining(`${part.replace('?', '')} is gone`))
    expect(breaks(without, released)).toEqual([])
  })

  const [text, count, ab] = [z.string(), z.int(), z.enum(['a', 'b'])]

  test.each([
    [{}, { a: text }, 'it.a is now required'],
    [{ a: text.optional() }, { a: text }, 'it.a is now required'],
    [{ a: z.array(z.object({})) }, { a: z.array(z.object({ b: text })) }, 'it.a.[].b is now required'],
    [{ a: ab }, { a: z.enum(['a']) }, 'it.a is no longer =b'],
    [{ a: text }, { a: ab }, 'it.a is no longer string'],
    [{ a: z.number() }, { a: count }, 'it.a is no longer number'],
    [{ a: z.union([text, count]) }, { a: text }, 'it.a is no longer integer'],
    [{ a: z.unknown() }, { a: text }, 'it.a is no longer any'],
    [{ a: text }, { a: text.max(9) }, 'it.a has narrowed'],
    [{ a: text }, { a: text.regex(/a b/) }, 'it.a has narrowed'],
    [{ a: count.min(0) }, { a: count.positive() }, 'it.a has narrowed'],
    [{ a: z.array(text) }, { a: z.array(text).max(9) }, 'it.a.# has narrowed'],
    [{ a: z.record(text, z.number()) }, { a: z.record(text, text) }, 'it.a.* is no longer number'],
  ])('catches a narrower input (%#)', (was, now, problem) => {
    expect(betweenSchemas('input', was, now)).toContain(problem)
  })

  test.each([
    [{ a: z.array(z.object({ b: text })) }, { a: z.array(z.object({})) }, 'it.a.[].b is gone'],
    [{ a: text }, { a: text.optional() }, 'it.a may now be missing'],
    [{ a: text }, { a: text.nullable() }, 'it.a may now be null'],
    [{ a: count }, { a: z.number() }, 'it.a may now be number'],
    [{ a: ab }, { a: z.enum(['a']) }, 'it.a is no longer =b'],
    [{ a: z.array(text) }, { a: z.object({}) }, 'it.a is no longer array'],
  ])('catches a result that promises less (%#)', (was, now, problem) => {
    expect(betweenSchemas('output', was, now)).toContain(problem)
  })

  test.each([
    ['input', {}, { a: text.optional(), b: count.default(1) }],
    ['input', { a: text }, { a: text.optional() }],
    ['input', { a: ab }, { a: text }],
    ['input', { a: count.min(1).max(9) }, { a: z.number().max(99) }],
    ['input', { a: z.array(text.regex(/a/)).max(9) }, { a: z.union([text, z.array(text)]) }],
    ['output', { a: ab }, { a: z.enum(['a', 'b', 'c']), b: text }],
    ['output', { a: text.nullish(), b: z.unknown() }, { a: text, b: count }],
  ])('lets an %s grow (%#)', (side, was, now) => {
    expect(betweenSchemas(side, was, now)).toBe('')
  })

  test.each([
    ['a b=1', 'b=1 a', 'it: a has lost its place; it: b has lost its place'],
    ['a b=1', 'a c=2 b=1', 'it: b has lost its place'],
    ['a b=1', 'a * b=1', 'it: b has lost its place'],
    ['a b=1', 'a b=2', 'it: b=1 is gone'],
    ['a', 'a b', 'it: b is now required'],
    ['a * b=1', 'a c=2 * d=3 b=1', ''],
    ['a b', 'a b=1 c=2', ''],
  ])('of (%s) with (%s) in Python finds "%s"', (was, now, problems) => {
    expect(between('python', was.split(' '), now.split(' '))).toBe(problems)
  })
})
