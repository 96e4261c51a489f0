import { stringifyJson } from '#lib/json'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Guarded, Handler } from '../../sdk/method.ts'
import type { Lifecycle } from '../plugins/lifecycle.ts'
import type { CallState } from './call-state.ts'

/** The centre of the chain: activates the plugin if need be, and runs the handler. */
export function handle(lifecycle: Lifecycle, state: CallState): Promise<unknown> {
  return lifecycle.use(state.entry, async (implementation) => {
    // Activation takes time, and a call that was given up on meanwhile must not start.
    state.throwIfAborted()
    const { effect, guarded } = state.entry.method.policy
    const handler = guarded ? (implementation as Guarded).handle : (implementation as Handler)
    if (effect !== 'read' && effect !== 'store') state.recordStart?.()
    try {
      return refuseSoftFailure(await handler(state.input, state.call))
    } catch (error) {
      const { code, message } = toFailure(error, 'failed')
      throw new HostError(code, message, { cause: error })
    }
  })
}

function refuseSoftFailure(result: unknown): unknown {
  if (typeof result !== 'object' || result === null || !('error' in result)) return result
  if (Object.keys(result).length > 1) return result
  throw new HostError('failed', typeof result.error === 'string' ? result.error : stringifyJson(result.error))
}
