import { HostError } from '#sdk'
import type { Registration, Spec } from './methods.ts'

/** A registration in its one spelling, so that a repeat can be told from a change. */
export function specOf(registration: Registration, defaultPort?: number): Spec {
  const { start = null, stop = null, skill = null, credential = null } = registration
  const url = new URL(registration.url ?? `http://127.0.0.1:${registration.port ?? defaultPort}`)
  if (url.username || url.password || url.search || url.hash) {
    throw new HostError('invalid_input', 'The URL must hold no login, query or fragment. Name a credential instead.')
  }
  const remote = url.protocol === 'https:'
  if (remote && (registration.port || start || stop)) {
    throw new HostError('invalid_input', 'An https endpoint is remote, so it takes no port, start or stop.')
  }
  const port = remote ? null : Number(url.port || 80)
  if (registration.port && registration.port !== port) {
    throw new HostError('invalid_input', `The URL has port ${port}, and port is ${registration.port}. Give only one.`)
  }
  const live = registration.live.trim().replace(/^\/*/, '/')
  return { url: url.href.replace(/\/+$/, ''), port, remote, start, stop, live, skill, credential }
}

/** For the person who is asked: each setting that would change, in full. */
export function describeChange(spec: Spec, proposed: Spec): string {
  const keys = (Object.keys(spec) as (keyof Spec)[]).filter((key) => spec[key] !== proposed[key])
  const changes = keys.map((key) => `${key} from ${JSON.stringify(spec[key])} to ${JSON.stringify(proposed[key])}`)
  return keys.length > 0 ? `It changes ${changes.join('; ')}.` : 'It withdraws a change that was proposed.'
}
