import { stringifyJson } from '#lib/json'
import { HostError, toFailure } from '../../sdk/errors.ts'
import type { Guarded, Handler } from '../../sdk/method.ts'
import type { Flight } from './call-state.ts'

/** The centre of the chain: activates the plugin if need be, and runs the handler. */
export function handle(flight: Flight): Promise<unknown> {
  return flight.runtime.lifecycle.use(flight.entry, async (implementation) => {
    // Activation takes time, and a call that was given up on meanwhile must not start.
    flight.throwIfAborted()
    const { effect, guarded } = flight.entry.method.policy
    const handler = guarded ? (implementation as Guarded).handle : (implementation as Handler)
    if (effect !== 'read' && effect !== 'store') flight.recordStart?.()
    try {
      return refuseSoftFailure(await handler(flight.input, flight))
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
