import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Guarded } from '../../sdk/method.ts'
import { decisionFor } from '../policy/child-policy.ts'
import type { Flight, Stage } from './call-state.ts'

/** The denials that no rule and no person can lift: a child's policy, and the method's own guard. */
export const guard: Stage = (flight, next) => {
  const { name, policy } = flight.entry.method
  flight.childDecision = flight.caller.asHost ? 'allow' : decisionFor(flight.frame.policy, name)
  if (flight.childDecision === 'deny') {
    throw new HostError(
      'denied',
      `This child agent may not use ${name}. Its parent can allow it, in the capabilities or permissions that it gives.`,
    )
  }
  return policy.guarded ? assess(flight).then(next) : next()
}

async function assess(flight: Flight): Promise<void> {
  const { lifecycle, settings } = flight.runtime
  const run = (): Promise<Awaited<ReturnType<Guarded['guard']>>> =>
    lifecycle.use(flight.entry, (guarded) => (guarded as Guarded).guard(flight.input, flight))
  try {
    const seconds = Math.max(settings.limits.callSeconds, flight.entry.method.timeout ?? 0)
    flight.assessment = (await flight.within(seconds, run)) ?? {}
    flight.target = flight.assessment.target ?? flight.target
  } catch (error) {
    if (error instanceof HostError) throw error
    const { message } = toFailure(error, 'denied')
    throw new HostError('denied', `${flight.methodName} was refused, because it could not be checked: ${message}`)
  }
}
