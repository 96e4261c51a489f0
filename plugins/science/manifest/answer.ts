import type { Need, Reply, Tools } from '../kit/connector.ts'
import { Evaluator, isEmpty, neededFields, parse } from './expression.ts'
import { jsonOf } from './formats.ts'
import { text } from './functions.ts'
import type { Request } from './schema.ts'

/** What templates can name: the arguments, the steps' values and the page. */
export type Scope = Record<string, unknown>

const bodies = new WeakMap<Reply['headers'], unknown>()

/** One response, as a manifest's expressions read it. They begin at the body, and `$` has the rest. */
export class Answer {
  readonly body: unknown
  readonly evaluator: Evaluator
  readonly #reply: Reply

  constructor(reply: Reply, request: Pick<Request, 'format' | 'columns'>, scope: Scope = {}) {
    // The kit asks several things of one response.
    this.body = bodies.get(reply.headers) ?? jsonOf(reply, request)
    bodies.set(reply.headers, this.body)
    this.#reply = reply
    const headers = Symbol.iterator in reply.headers ? Object.fromEntries(reply.headers as unknown as Headers) : {}
    this.evaluator = new Evaluator({ ...scope, body: this.body, raw: reply.text, status: reply.status, headers })
  }

  read(source: string, current: unknown = this.body): unknown {
    return this.evaluator.evaluate(source, current)
  }

  /** Undefined where the expression is not for such an answer, as one for JSON is not for a web page. */
  says(source: string | undefined): string | undefined {
    try {
      const value = source === undefined ? null : this.read(source)
      return isEmpty(value) ? undefined : (text(value) ?? 'true')
    } catch {
      return undefined
    }
  }

  /** A web page is what a moved service answers, with any status, so its status means nothing. */
  meets(condition: number | string | undefined): boolean {
    if (/^<(!doctype html|html)/i.test(this.#reply.text)) return false
    return typeof condition === 'number' ? this.#reply.status === condition : this.says(condition) !== undefined
  }

  /** Gives a function that reads as `read` does. For a probe, it also says which fields the upstream filled. */
  watched(endpoint: string, { onField }: Tools): (need: Need, source: string, current?: unknown) => unknown {
    if (!onField) return (_, source, current) => this.read(source, current)
    return (need, source, current) => {
      const filled = new Set<object>()
      this.evaluator.filled = filled as Evaluator['filled']
      const value = this.read(source, current)
      const hasValue = value === false || !isEmpty(value)
      const fields = neededFields(parse(source))
      onField(endpoint, source, need, hasValue)
      // One of several names can be lost while the rest still give a value.
      for (const field of hasValue && need !== 'required' && fields.length > 1 ? fields : [])
        onField(endpoint, `${field.name} in ${source}`, need, filled.has(field))
      return value
    }
  }
}
