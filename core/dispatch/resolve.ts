import { clip, didYouMean } from '#lib/wording'
import { HostError } from '../../sdk/errors.ts'
import type { Stage } from './call-state.ts'

export const resolve: Stage = (flight, next) => {
  const { registry } = flight.runtime
  const name = flight.methodName
  flight.resolved = registry.methods.get(name)
  if (!flight.resolved) {
    const hint = didYouMean(
      name,
      registry.enabledMethods().map(({ method }) => method.name),
    )
    throw new HostError(
      'unknown_method',
      `There is no method "${clip(name, 100)}".${hint || ' List them with "labhost methods" or GET /v1/methods.'}`,
    )
  }
  const { method } = flight.resolved
  if (!registry.isOn(method)) {
    throw new HostError('unknown_method', `"${name}" is off. Start the host with --flag ${method.flag} to enable it.`)
  }
  if (flight.caller.isViewing && !method.viewable) {
    throw new HostError('denied', `"${name}" is not viewable. Call it in a session.`)
  }
  return next()
}
