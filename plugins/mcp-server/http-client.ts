import type { ServerResponse } from 'node:http'
import { type Access, McpClientState } from './client-state.ts'

/** A client that keeps no stream open has no way to show that it is still there. */
const quietMs = 30 * 60_000

/** One client of `/mcp`. Few say that they are leaving, so this watches their connections. */
export class HttpClient {
  readonly state: McpClientState
  readonly #onLeft: () => void
  #openResponses = 0
  #quiet?: NodeJS.Timeout

  constructor(access: Access, onLeft: () => void) {
    this.state = new McpClientState(access)
    this.#onLeft = onLeft
  }

  /** A GET is the stream that a client holds for as long as it runs. */
  watch(response: ServerResponse): void {
    clearTimeout(this.#quiet)
    this.#openResponses++
    response.once('close', () => {
      this.#openResponses--
      if (response.req.method === 'GET' && response.statusCode === 200) this.leave()
      else if (this.#openResponses === 0) this.#quiet = setTimeout(() => this.leave(), quietMs).unref()
    })
  }

  leave(): void {
    clearTimeout(this.#quiet)
    this.state.leave()
    this.#onLeft()
  }
}
