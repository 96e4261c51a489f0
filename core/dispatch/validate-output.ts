import { describeIssues } from '#lib/wording'
import { HostError } from '../../sdk/errors.ts'
import type { Stage } from './call-state.ts'

/** A result that breaks its own schema is the plugin's fault, and must not pass for an answer. */
export const validateOutput: Stage = async (flight, next) => {
  const result = await next()
  const { method, plugin } = flight.entry
  const parsed = method.output.safeParse(result)
  if (parsed.success) return parsed.data ?? null
  const problems = describeIssues(parsed.error, result, { noun: 'field' })
  throw new HostError('internal', `Plugin "${plugin.id}" gave a malformed result for ${method.name}. ${problems}`)
}
