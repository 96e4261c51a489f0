import { preview, withoutKeys } from '#lib/masking'
import { toFailure } from '../../sdk/errors.ts'
import { shapeOf } from './audit.ts'
import type { CallState, Stage } from './call-state.ts'

/** Brackets each user-visible call with a `begin` and an `end` event. */
export const activity: Stage = (state, next) => (state.entry.method.quiet ? next() : announce(state, next))

const announce: Stage = async (state, next) => {
  const { call, target, input } = state
  const { name, policy } = state.entry.method
  call.emit('activity', {
    phase: 'begin',
    step_id: call.id,
    kind: name,
    title: preview(`${name} ${target}`.trim()),
    input: preview(input, policy.secret),
    frame_id: call.frameId,
    action_id: call.actionId,
  })
  try {
    const result = await next()
    if (!state.isStepHeld) endStep(state, 'done', result, shapeOf(result))
    return result
  } catch (error) {
    const failure = toFailure(error, 'internal')
    endStep(state, 'error', { error: failure }, failure.message)
    throw error
  }
}

export function endStep({ call, entry }: CallState, status: 'done' | 'error', output: unknown, summary: string): void {
  const { secret } = entry.method.policy
  call.emit('activity', {
    phase: 'end',
    step_id: call.id,
    action_id: call.actionId,
    status,
    output: preview(withoutKeys(output, secret), secret),
    summary: preview(summary),
  })
}
