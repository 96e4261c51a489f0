// What a schema cannot see to be wrong with a manifest.

import { messageOf, z } from '#sdk'
import { isObject } from '../kit/paths.ts'
import { shapeOf } from './arguments.ts'
import { childrenOf, firstNames, type Node, objectionTo, parse } from './expression.ts'
import { regex } from './functions.ts'
import { addressOf } from './requests.ts'
import { type Manifest, type Operation, originsOf, type Request } from './schema.ts'
import { expressionsIn } from './templates.ts'

export type Path = (string | number)[]
export type Problem = [Path, message: string]

type Checked = Pick<Manifest, 'base' | 'operations'> & Partial<Manifest>

const reserved = ['page', 'body', 'raw', 'status', 'headers', 'limit', 'cursor', 'timeout']

export function* problemsIn(manifest: Checked, isExtension: boolean): Generator<Problem> {
  const { operations, ids, downloads = {}, link = '' } = manifest
  if (Object.keys(operations).length === 0) yield [['operations'], 'it needs an operation']
  if (operations.fetch && !ids)
    yield [['operations', 'fetch'], 'a fetch needs "ids" at the top, to say what an id looks like']
  yield* inExpressions([], { refused: manifest.refused, release: manifest.release })
  yield* inTemplates(['link'], link)
  if (!/^(https?:\/\/[\w.-]+\/|$)/.test(link)) yield [['link'], 'it must begin with a whole address']
  yield* inPattern(['ids', 'pattern'], ids?.pattern)
  for (const [name, { url, begins }] of Object.entries(downloads)) {
    if (!operations.fetch) yield [['downloads', name], 'a download needs a fetch']
    yield* inTemplates(['downloads', name, 'url'], url)
    yield* inPattern(['downloads', name, 'begins'], begins)
  }
  for (const [name, operation] of Object.entries(operations))
    yield* inOperation(manifest, name, operation, isExtension || operations.fetch !== undefined)
}

function* inOperation(manifest: Checked, name: string, operation: Operation, canFetch: boolean): Generator<Problem> {
  const at = ['operations', name]
  const { input = {}, steps = {}, request, record, paging, batch, probe, rows, unmapped, warn, link, build } = operation
  const given = { search: ['query'], fetch: ['ids', 'id'] }[name]
  if (!given && !operation.summary) yield [at, 'it needs a "summary"']
  if (!record && (name === 'fetch' || !canFetch)) yield [at, 'it needs a "record"']
  const [first] = Object.values(input)
  if (batch && !given && (typeof first !== 'object' || first.type !== 'list'))
    yield [[...at, 'batch'], 'the first argument must be a list']
  if (batch && !given && !record?.asked && !unmapped && !request.unknown)
    yield [
      [...at, 'batch'],
      'it needs "asked" in its record, "unmapped" or "unknown", so that no id is lost in silence',
    ]
  if (paging?.by === 'token' && !paging.next) yield [[...at, 'paging'], 'it needs "next"']

  const known = [...(given ?? []), 'page']
  for (const [argument, each] of Object.entries(input)) {
    if ([...reserved, ...known].includes(argument)) yield [[...at, 'input', argument], 'that name is taken']
    yield* inPattern([...at, 'input', argument, 'pattern'], typeof each === 'string' ? undefined : each.pattern)
    known.push(argument)
  }
  for (const [step, each] of Object.entries(steps)) {
    if ([...reserved, ...known].includes(step)) yield [[...at, 'steps', step], 'that name is taken']
    yield* inRequest(manifest, [...at, 'steps', step], each, known)
    yield* inExpressions([...at, 'steps', step], { value: each.value, until: each.until })
    known.push(step)
  }
  yield* inRequest(manifest, [...at, 'request'], request, known)
  yield* inExpressions(at, { rows, unmapped, warn, record, paging: { total: paging?.total, next: paging?.next } })
  yield* inTemplates(at, { link, build })
  if (link && !/^https?:\/\/[\w.-]+\//.test(link)) yield [[...at, 'link'], 'it must begin with a whole address']

  const shape = { ...shapeOf(operation), ...(name === 'search' && { query: z.string() }) }
  const [issue] =
    (name === 'search' ? z.strictObject(shape).partial().required({ query: true }) : z.strictObject(shape)).safeParse(
      probe.input ?? {},
    ).error?.issues ?? []
  if (issue) yield [[...at, 'probe'], `its input does not fit (${[...issue.path, issue.message].join(': ')})`]
}

function* inRequest(manifest: Checked, at: Path, request: Request, known: string[]): Generator<Problem> {
  const { url, query, form, json, text, graphql, variables, none, unknown, refused, throttled } = request
  const address = addressOf(manifest.base, url)
  const origin = /^https:\/\/[\w.:-]+(?=[/?]|$)/.exec(address)?.[0] ?? ''
  if (!originsOf(manifest).includes(origin))
    yield [[...at, 'url'], 'it must begin with "/", or with one of the origins']
  if ([form, json, text, graphql].filter((body) => body !== undefined).length > 1)
    yield [at, 'it can have only one of form, json, text and graphql']
  yield* inTemplates(at, { url, query, form, json, text, variables }, known)
  yield* inExpressions(at, { none, unknown, refused, throttled })
}

function* inTemplates(at: Path, value: unknown, known?: string[]): Generator<Problem> {
  for (const [path, template] of textsIn(at, value)) {
    const sources = expressionsIn(template)
    if (template.split('${').length - 1 > sources.length) yield [path, 'a "${" is not closed']
    for (const source of sources) {
      yield* inExpressions(path, source)
      const unknown = known && firstNames(parse(source)).find((name) => !known.includes(name))
      if (unknown) yield [path, `"${unknown}" is none of ${known.join(', ')}`]
    }
  }
}

function* inExpressions(at: Path, value: unknown): Generator<Problem> {
  const objections = (node: Node): string[] => [objectionTo(node) ?? [], childrenOf(node).flatMap(objections)].flat()
  for (const [path, source] of textsIn(at, value)) {
    try {
      for (const objection of objections(parse(source))) yield [path, objection]
    } catch (error) {
      yield [path, `it is no JMESPath expression (${messageOf(error)})`]
    }
  }
}

function* inPattern(at: Path, source: string | undefined): Generator<Problem> {
  try {
    if (source) regex(source)
  } catch (error) {
    yield [at, `it is no RE2 pattern (${messageOf(error)})`]
  }
}

function* textsIn(at: Path, value: unknown): Generator<[Path, string]> {
  if (typeof value === 'string') yield [at, value]
  if (Array.isArray(value)) for (const [index, item] of value.entries()) yield* textsIn([...at, index], item)
  if (isObject(value)) for (const [key, item] of Object.entries(value)) yield* textsIn([...at, key], item)
}
