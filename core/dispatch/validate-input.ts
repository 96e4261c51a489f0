import type { z } from 'zod'
import { clip, describeIssues } from '#lib/wording'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Stage } from './call-state.ts'

export const validateInput: Stage = (flight, next) => {
  const { method, input } = flight.entry
  const { inputDepth } = flight.runtime.settings.limits
  flight.input = parseArguments(method.name, input, flight.rawInput, inputDepth, method.takesBigInts)
  flight.target = method.policy.target?.(flight.input) ?? ''
  return next()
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
