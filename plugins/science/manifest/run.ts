// Carries out one operation of a manifest.

import { HostError } from '#sdk'
import type { OperationRequest, SearchPage, Tools } from '../kit/connector.ts'
import { Answer, type Scope } from './answer.ts'
import { isEmpty } from './expression.ts'
import { ownFunctions, text, texts } from './functions.ts'
import { type Mapped, rowsIn } from './records.ts'
import { partsOf } from './requests.ts'
import type { Manifest, Operation, Request } from './schema.ts'
import { fillText } from './templates.ts'

/** With the pauses between them, about a quarter of an hour. */
const maxLooks = 100
const maxPagesOfBatch = 1000
const maxRowsOfBatch = 500_000

export interface Page extends Pick<SearchPage, 'total' | 'next'> {
  rows: Mapped[]
  unmapped: string[]
}

type Position = Pick<OperationRequest, 'size' | 'offset' | 'token'>

/** What the steps found, for the further pages of the same call. */
const stepValues = new WeakMap<Scope, Scope | null>()

export class Run {
  readonly #manifest: Pick<Manifest, 'base' | 'link' | 'source' | 'key'>
  readonly #name: string
  readonly #operation: Operation
  readonly #tools: Tools

  constructor(
    manifest: Pick<Manifest, 'base' | 'link' | 'source' | 'key'>,
    name: string,
    operation: Operation,
    tools: Tools,
  ) {
    this.#manifest = manifest
    this.#name = name
    this.#operation = operation
    this.#tools = tools
  }

  /** Every page for each part of the first argument, since only then is it known which ids have no record. */
  async batches(input: Scope): Promise<Page> {
    const { batch = 1, record, paging } = this.#operation
    const [key = ''] = Object.keys(this.#operation.input ?? {})
    const ids = texts(input[key])
    const whole: Page = { rows: [], unmapped: [] }
    for (let start = 0; start < ids.length; start += batch) {
      const part = ids.slice(start, start + batch)
      const rows = await this.#allPages({ ...input, [key]: part }, paging?.size ?? batch, whole.unmapped)
      whole.rows = whole.rows.concat(rows)
      if (record?.asked)
        whole.unmapped = whole.unmapped.concat(
          ownFunctions.without?.(
            part,
            rows.map(({ asked }) => asked),
          ) as string[],
        )
      if (whole.rows.length > maxRowsOfBatch)
        throw new HostError('too_large', `That gives over ${maxRowsOfBatch} records. Ask in parts.`)
    }
    return whole
  }

  async page(input: Scope, { size: wanted, offset, token }: Position): Promise<Page> {
    const { request, paging, unmapped, warn, build, link = this.#manifest.link } = this.#operation
    const [first = ''] = Object.keys(this.#operation.input ?? {})
    const unknown = { rows: [], total: 0, unmapped: texts(input[first]) }
    if (!stepValues.has(input)) stepValues.set(input, await this.#steps(input))
    const given = stepValues.get(input)
    if (!given) return unknown

    // Numbered pages have to be of one size.
    const size = paging?.by === 'page' ? paging.size : wanted
    const index = paging?.by === 'page' && token ? Number(token.split(' ')[1]) : 0
    const carried = token?.slice(token.indexOf(' ') + 1)
    const scope = { ...given, page: { size, offset, index, number: index + 1, token: carried } }
    const answer = await this.#ask(this.#name, request, scope, paging?.by === 'link' ? carried : undefined)
    if (answer.meets(request.unknown)) return unknown
    if (answer.meets(request.none)) return { rows: [], unmapped: [], ...(offset === 0 && { total: 0 }) }

    const rows = rowsIn(answer, this.#name, { ...this.#operation, link }, scope, this.#tools)
    const [warning, assembly] = [answer.says(warn), build && rows.length > 0 && fillText(build, answer.evaluator)]
    if (warning) this.#tools.warn(warning)
    if (assembly) this.#tools.stateBuild(assembly)
    else if (build && rows.length > 0) throw new Error(`its "${this.#name}" answer does not state its genome build`)
    const unknownIds = unmapped ? texts(answer.read(unmapped)) : []
    return { rows, unmapped: unknownIds, ...this.#further(answer, { size, offset, index }, rows.length) }
  }

  /** A token begins with its offset, since some upstreams give the same one for every page. */
  #further(
    answer: Answer,
    { size, offset, index }: { size: number; offset: number; index: number },
    count: number,
  ): Pick<Page, 'total' | 'next'> {
    const { paging } = this.#operation
    if (!paging) return {}
    const counted =
      paging.total && ownFunctions.number?.(answer.watched(this.#name, this.#tools)('expected', paging.total))
    const total = typeof counted === 'number' ? counted : undefined
    const end = offset + count
    const mayHaveMore =
      count > 0 && (total === undefined ? count >= size || paging.by === 'token' || paging.by === 'link' : end < total)
    if (!mayHaveMore) return { total }
    const next =
      paging.by === 'token' || paging.by === 'link' ? text(answer.read(paging.next ?? nextLink)) : String(index + 1)
    return { total, next: next ? `${end} ${paging.by === 'link' ? this.#withoutKey(next) : next}` : undefined }
  }

  async #allPages(input: Scope, size: number, unmapped: string[]): Promise<Mapped[]> {
    let rows: Mapped[] = []
    let token: string | undefined
    for (let count = 0; count < maxPagesOfBatch && rows.length <= maxRowsOfBatch; count++) {
      const page = await this.page(input, { size, offset: rows.length, token })
      rows = rows.concat(page.rows)
      for (const id of page.unmapped) unmapped.push(id)
      token = page.next
      if (token) continue
      if (rows.length >= (page.total ?? 0)) return rows
      throw new HostError(
        'upstream_error',
        `${this.#manifest.source} counts more records, but did not send them. Try again later.`,
      )
    }
    throw new HostError('too_large', `${this.#manifest.source} has too many records for that. Ask in parts.`)
  }

  /** Null if one of them finds nothing. */
  async #steps(input: Scope): Promise<Scope | null> {
    const scope = { ...input }
    for (const [name, step] of Object.entries(this.#operation.steps ?? {})) {
      const endpoint = `${this.#name}.${name}`
      let answer = await this.#ask(endpoint, step, scope)
      for (let looks = 1; step.until && !answer.meets(step.until); looks++) {
        if (looks === maxLooks)
          throw new HostError(
            'timeout',
            `${this.#manifest.source} has not finished the job. Try again later, or with less.`,
          )
        await this.#tools.pause(looks)
        answer = await this.#ask(endpoint, step, scope)
      }
      if (answer.meets(step.none) || answer.meets(step.unknown)) return null
      scope[name] = answer.watched(endpoint, this.#tools)('required', step.value)
      // Only what the manifest names as "none" or "unknown" may pass for that.
      if (isEmpty(scope[name])) throw new Error(`its "${endpoint}" answer lacks ${step.value}`)
    }
    return scope
  }

  async #ask(endpoint: string, request: Request, scope: Scope, link?: string): Promise<Answer> {
    const reply = await this.#tools.request(endpoint, link ? { url: link } : partsOf(this.#manifest, request, scope))
    return new Answer(reply, request, scope)
  }

  /** An upstream's link may quote the key, and a cursor is shown to the caller. */
  #withoutKey(link: string): string {
    const url = new URL(link)
    const { parameter } = this.#manifest.key ?? {}
    if (parameter && url.searchParams.has(parameter)) url.searchParams.delete(parameter)
    return url.href
  }
}

const nextLink = `match($.headers.link, '<([^>]+)>; *rel="?next')`
