import { preview } from '#lib/masking'
import { toFailure } from '../../sdk/errors.ts'
import { shapeOf } from './audit.ts'
import type { Stage } from './call-state.ts'

/** Brackets each user-visible call with a `begin` and an `end` event. */
export const activity: Stage = async (flight, next) => {
  const { name, quiet, policy } = flight.entry.method
  if (quiet) return next()

  flight.emit('activity', {
    phase: 'begin',
    step_id: flight.id,
    kind: name,
    title: preview(`${name} ${flight.target}`.trim()),
    input: preview(flight.input, policy.secret),
    frame_id: flight.frameId,
    action_id: flight.actionId,
  })
  try {
    const result = await next()
    if (!flight.isStepHeld) flight.endStep('done', result, shapeOf(result))
    return result
  } catch (error) {
    const failure = toFailure(error, 'internal')
    flight.endStep('error', { error: failure }, failure.message)
    throw error
  }
}
