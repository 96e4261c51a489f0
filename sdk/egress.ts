import type { Socket } from 'node:net'
import type { Response } from 'undici'

/** A connection may have to wait for a person's approval. */
export interface Waiting {
  signal?: AbortSignal
  /** That wait has begun, so pause any deadline of your own. The returned function runs when it ends. */
  onWait?(): () => void
}

export interface EgressRequest extends Waiting {
  method?: string
  headers?: Record<string, string>
  body?: string | Uint8Array
  /** Default: `follow`, which checks each step, and sends your headers on only within the same origin. */
  redirect?: 'follow' | 'manual'
  /** Lets this one request reach `http://127.0.0.1:PORT`. Give only a port that your plugin itself allocated. */
  loopbackPort?: number
}

/**
 * The way out to the network. What the operator forbids throws a `HostError` whose code is `denied`.
 * In a call, the rules are applied to each domain, and one that the session does not know may wait for a person.
 */
export interface Egress {
  /** Like `fetch`. A call's requests are aborted with the call. */
  fetch(url: string | URL, request?: EgressRequest): Promise<Response>
  /** Throws if the URL is forbidden on its face. It resolves no name, and connects to nothing. */
  check(url: string | URL): void
  /**
   * A raw connection to the URL's host and port, for a program that brings its own TLS or speaks FTP.
   * With `second`, it goes to another port of the very machine that an earlier one reached.
   */
  tunnel(url: string | URL, second?: { beside: Socket; port: number }): Promise<Socket>
  /** A raw connection for one plain HTTP request, and the target and headers that it must have, as a proxy may take it. */
  route(url: string | URL): Promise<{ socket: Socket; target: string; headers: Record<string, string> }>
  /** Opens a domain to the call's session. Use it only in a method that asks first. */
  grant(domain: string): void
}
