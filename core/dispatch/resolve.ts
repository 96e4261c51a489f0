import { clip, didYouMean } from '#lib/wording'
import { HostError } from '../../sdk/errors.ts'
import type { Registry } from '../plugins/registry.ts'
import type { Stage } from './call-state.ts'

/** Refuses a method that does not exist, is off, or cannot be viewed. */
export function resolve({ registry }: { registry: Registry }): Stage {
  return ({ request: { caller, method: name, entry } }, next) => {
    if (!entry) {
      const known = registry.enabledMethods().map(({ method }) => method.name)
      const hint = didYouMean(name, known) || ' List them with "labhost methods" or GET /v1/methods.'
      throw new HostError('unknown_method', `There is no method "${clip(name, 100)}".${hint}`)
    }
    const { flag, viewable } = entry.method
    if (!registry.isOn(entry.method))
      throw new HostError('unknown_method', `"${name}" is off. Start the host with --flag ${flag} to enable it.`)
    if (caller.isViewing && !viewable) throw new HostError('denied', `"${name}" is not viewable. Call it in a session.`)
    return next()
  }
}
