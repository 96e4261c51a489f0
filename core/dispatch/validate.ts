import type { z } from 'zod'
import { clip, describeIssues } from '#lib/wording'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Settings } from '../../sdk/settings.ts'
import type { Stage } from './call-state.ts'

export function validateInput({ settings }: { settings: Settings }): Stage {
  return (state, next) => {
    const { method, input } = state.entry
    const { inputDepth } = settings.limits
    state.input = parseArguments(method.name, input, state.request.input, inputDepth, method.takesBigInts)
    state.target = method.policy.target?.(state.input) ?? ''
    return next()
  }
}

export function parseArguments<Schema extends z.ZodObject>(
  what: string,
  schema: Schema,
  input: unknown,
  maxDepth: number,
  takesBigInts = false,
): z.output<Schema> {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) {
    throw new HostError('invalid_input', `${what}: the input must be a JSON object of named arguments.`)
  }
  function inspect(name: string, value: unknown, depth: number): void {
    if (typeof value === 'bigint' && !takesBigInts) {
      const problem = `argument "${clip(name, 120)}" holds an integer too large for this method. Pass it as a string.`
      throw new HostError('invalid_input', `${what}: ${problem}`)
    }
    if (typeof value !== 'object' || value === null) return
    if (depth >= maxDepth) {
      throw new HostError('too_large', `${what}: the input is nested more than ${maxDepth} levels deep.`)
    }
    for (const child of Object.values(value)) inspect(name, child, depth + 1)
  }
  for (const [name, value] of Object.entries(input)) inspect(name, value, 1)
  // Null means "not given" on every surface, as None does in Python.
  const given = Object.fromEntries(
    Object.entries(input).filter(([key, value]) => value !== null || !Object.hasOwn(schema.shape, key)),
  )
  const parsed = check(what, schema, given)
  if (parsed.success) return parsed.data
  const known = Object.keys(schema.shape)
  const problems = describeIssues(parsed.error, given, { noun: 'argument', known })
  throw new HostError('invalid_input', `${what}(${known.join(', ')}): ${problems}`)
}

/** A schema can throw, as zod does when an object's `length` is no number. That is still the input's doing. */
function check<Schema extends z.ZodObject>(
  what: string,
  schema: Schema,
  given: object,
): z.ZodSafeParseResult<z.output<Schema>> {
  try {
    return schema.safeParse(given)
  } catch (error) {
    const { code, message } = toFailure(error, 'invalid_input')
    throw new HostError(code, `${what}: an argument has a form that cannot be checked (${message}).`)
  }
}

/** A result that breaks its own schema is the plugin's fault, and must not pass for an answer. */
export const validateOutput: Stage = async (state, next) => {
  const result = await next()
  const { method, plugin } = state.entry
  const parsed = method.output.safeParse(result)
  if (parsed.success) return parsed.data ?? null
  const problems = describeIssues(parsed.error, result, { noun: 'field' })
  throw new HostError('internal', `Plugin "${plugin.id}" gave a malformed result for ${method.name}. ${problems}`)
}
