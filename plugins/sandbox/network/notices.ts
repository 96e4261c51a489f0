import { isIPv6 } from 'node:net'
import { clip } from '#lib/wording'
import type { Failure, Notice } from '#sdk'
import { isLoopback } from './reach.ts'

const kind = 'network'
const noProxy =
  'A kernel gets out only through the proxy in HTTPS_PROXY, which HTTP, HTTPS and FTP downloads use by themselves. For ssh, a database or a program that ignores that variable, an operator can add the project to egress.machineNetwork.'

/** What C libraries and programs print when they find no way out. */
const noWayOut =
  /Temporary failure in name resolution|Could not resolve host|Network is unreachable|unable to resolve host/i
const refusedOnLoopback =
  /(?:127\.0\.0\.1|localhost)\S{0,20}(?: port |:|', )(\d{1,5}).{0,80}(?:refused|n[o']t connect|call failed)/i

export function connectionFailed(origin: string, { code, message }: Failure): Notice {
  return { kind, message: `A connection to ${origin} ${code === 'denied' ? 'was refused' : 'failed'}: ${message}` }
}

export function stillWaiting(origin: string): Notice {
  const { hostname } = new URL(origin)
  return {
    kind,
    message: `The cell ended while a connection to ${hostname} was waiting for approval. If its program gave up, call host.request_network_access("${hostname}"), and then run it again.`,
  }
}

/** For a connection that was tried without the proxy. */
export function noRoute(host: string, port: string): Notice {
  const address = clip([isIPv6(host) ? `[${host}]` : host, port].filter(Boolean).join(':'), 300)
  const message = isLoopback(host)
    ? `Nothing listens on ${address} in this kernel, which has a loopback of its own. For a web server outside it, an operator can add 'http://${address}' to egress.origins. For a database or the like, they can add the project to egress.machineNetwork.`
    : `${address} cannot be reached directly. ${noProxy}`
  return { kind, message }
}

/** The same for subprocesses and C libraries, from what they printed. */
export function noRouteIn(text: string): Notice | undefined {
  const [, port] = refusedOnLoopback.exec(text) ?? []
  if (port) return noRoute('127.0.0.1', port)
  return noWayOut.test(text) ? { kind, message: `A program in this cell found no network. ${noProxy}` } : undefined
}
