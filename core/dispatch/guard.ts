import { type Guarded, HostError, messageOf, type Settings } from '#sdk'
import type { Lifecycle } from '../plugins/lifecycle.ts'
import { decisionFor } from '../policy/child-policy.ts'
import type { CallState, Stage } from './call-state.ts'

/** The denials that no rule and no person can lift: a child's policy, and the method's own guard. */
export function guard({ lifecycle, settings }: { lifecycle: Lifecycle; settings: Settings }): Stage {
  async function assess(state: CallState): Promise<void> {
    const { entry, input, call } = state
    const seconds = Math.max(settings.limits.callSeconds, entry.method.timeout ?? 0)
    try {
      const found = await state.within(seconds, () => lifecycle.use(entry, (it) => (it as Guarded).guard(input, call)))
      state.assessment = found ?? {}
      state.target = found?.target ?? state.target
    } catch (error) {
      if (error instanceof HostError) throw error
      const reason = `it could not be checked: ${messageOf(error)}`
      throw new HostError('denied', `${entry.method.name} was refused, because ${reason}`)
    }
  }

  return (state, next) => {
    const { name, policy } = state.entry.method
    state.childDecision = state.call.caller.asHost ? 'allow' : decisionFor(state.call.frame.policy, name)
    if (state.childDecision === 'deny') {
      throw new HostError(
        'denied',
        `This child agent may not use ${name}. Its parent can allow it, in the capabilities or permissions that it gives.`,
      )
    }
    return policy.guarded ? assess(state).then(next) : next()
  }
}
