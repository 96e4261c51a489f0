import { z } from 'zod'
import type { Call } from './call.ts'

/**
 * The most that a method can change.
 * `read`: nothing. `store`: only the host's own records. The rest reach outside the store,
 * so their audit row is written before they run.
 */
export const effects = ['read', 'store', 'write', 'network', 'execute'] as const
export type Effect = (typeof effects)[number]

/** Mildest first. */
export const decisions = ['allow', 'ask', 'deny'] as const
export type Decision = (typeof decisions)[number]

export interface Policy<Input> {
  effect: Effect
  /** What happens when no rule matches. */
  default: Decision
  /** The capability groups through which a parent can hand the method to a child agent. */
  group?: string | readonly string[]
  /** Every child agent keeps the method, however restricted. */
  essential?: boolean
  /** The method whose work this one only completes. A child has both or neither, and nobody is asked again. */
  follows?: string
  /** The method is implemented as `{ guard, handle }`, and its guard runs before any rule is read. */
  guarded?: boolean
  /** It stops work or frees space, so it runs even while the data folder's disk is full. */
  urgent?: boolean
  /** The result holds text from outside, which may try to instruct a model. */
  untrusted?: boolean
  /**
   * Its answer comes from outside the session, so it is recorded, and a replay gives it again without running
   * the method. Default: only if the effect is `network` or `execute`.
   */
  taped?: boolean
  /** What the call acts on: a path, a name, a domain. */
  target?(input: Input): string
  /** Keys of the input and of the result whose values never appear in the audit, approvals or events. */
  secret?: readonly string[]
}

export interface Method<Input extends z.ZodObject = z.ZodObject, Output extends z.ZodType = z.ZodType> {
  /** The method's one name on every surface: dotted snake_case, as in `science.search`. */
  name: string
  /** One sentence. */
  summary: string
  description?: string
  /** One line of Python that shows a typical call. */
  example?: string
  /** The order of the keys is the order of Python's positional arguments. */
  input: Input
  output: Output
  policy: Policy<z.output<Input>>
  /** The method exists only while this flag is on. */
  flag?: string
  /** Seconds until the call is aborted, or `null` for never. Default: `limits.callSeconds`. */
  timeout?: number | null
  /** Bookkeeping that a person would not want in a timeline: audited, but with no activity events. */
  quiet?: boolean
  /** It only reads the store, so an operator can call it as a view, without resuming the session. */
  viewable?: boolean
  /** Its input may hold integers too large for a `number`, as `bigint`. Any other method refuses them. */
  takesBigInts?: boolean
}

/** A result whose only key is `error` fails the call, as throwing does. */
interface SoftFailure {
  error: string
}

declare const unmatched: unique symbol

/** No value fits this. It only stops TypeScript from widening `ok: true` to `boolean` in a handler. */
interface KeepLiterals {
  [unmatched]: never
  [key: string]: true | '' | KeepLiterals | KeepLiterals[]
}

type Answer<M extends Method> = z.input<M['output']> | SoftFailure | KeepLiterals

export type Handler<M extends Method = Method> = (
  input: z.output<M['input']>,
  call: Call,
) => Answer<M> | Promise<Answer<M>>

/** What a guard found out, for the rules and for whoever is asked. */
export interface Assessment {
  /** The target in its one true spelling. It replaces that of `policy.target`. */
  target?: string
  /** Other names for the target, or its parts. They can match a rule that denies or asks, never one that allows. */
  aliases?: readonly string[]
  /** The target is several things in one, so no partial pattern allows it. */
  compound?: boolean
  /** The arguments as an approver should see them, with secrets masked. Default: all, masked by pattern. */
  shown?: object
  /** Wider targets to offer for a saved rule. */
  patterns?: readonly string[]
  /** A sentence that says why only a person may allow this call, and only once. */
  needsPerson?: string
  /** Calls with this target come in crowds, so they share one request, and its answer holds for the rest of the cell. */
  asksOnce?: boolean
}

export interface Guarded<M extends Method = Method> {
  /** Throws to refuse the call, whatever the rules say. It must change nothing, and `handle` may run much later. */
  guard(input: z.output<M['input']>, call: Call): Assessment | undefined | Promise<Assessment | undefined>
  handle: Handler<M>
}

export function groupsOf({ policy }: Method): string[] {
  return [policy.group ?? []].flat()
}

/**
 * Declares a method. This one definition feeds HTTP, OpenAPI, the CLI and the Python facade.
 * One that takes no arguments needs no `input`.
 *
 * @example
 * const gc = defineMethod({
 *   name: 'dna.gc_content',
 *   summary: 'The fraction of G and C in a sequence.',
 *   input: z.strictObject({ sequence: z.string() }),
 *   output: z.object({ fraction: z.number() }),
 *   policy: { effect: 'read', default: 'allow' },
 * })
 */
export function defineMethod<
  Input extends z.ZodObject = z.ZodObject<Record<never, never>>,
  Output extends z.ZodType = z.ZodType,
>(method: Omit<Method<Input, Output>, 'input'> & { input?: Input }): Method<Input, Output> {
  return { input: z.strictObject({}) as z.ZodObject as Input, ...method }
}

/** A method as callers see it listed. */
export interface MethodDescription {
  name: string
  plugin: string
  summary: string
  description?: string
  example?: string
  effect: Effect
  default: Decision
  groups: string[]
  viewable: boolean
  input_schema: z.core.JSONSchema.BaseSchema
  output_schema: z.core.JSONSchema.BaseSchema
}
