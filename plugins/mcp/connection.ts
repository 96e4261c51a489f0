import { setMaxListeners } from 'node:events'
import { Client, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client'
import type { Channel } from './channel.ts'
import { tolerateOddTools } from './discovery.ts'

/** Deadlines are the pool's. This is the longest that a timer can be. */
export const noTimeout = 2 ** 31 - 1

/** One connection to a server, from its start until it is closed. */
export class Connection {
  readonly client: Promise<Client>
  readonly #open: () => Channel
  readonly #broken = new AbortController()
  readonly broken: AbortSignal = this.#broken.signal
  #channel: Channel

  constructor(open: () => Channel) {
    // Each call in flight listens.
    setMaxListeners(0, this.broken)
    this.#open = open
    this.#channel = open()
    this.client = this.#connect()
    // Every caller may have left by the time that it fails.
    this.client.catch((error) => this.#broken.abort(error))
  }

  log(): string {
    return this.#channel.log()
  }

  close(reason: Error): Promise<void> {
    this.#broken.abort(reason)
    return this.#channel.close()
  }

  /** `initialize` comes first, since some older servers die or fall silent at `server/discover`. */
  async #connect(): Promise<Client> {
    try {
      return await this.#handshake('legacy')
    } catch (error) {
      const wasRefused = error instanceof ProtocolError || (error instanceof SdkHttpError && error.status === 400)
      if (!wasRefused) throw error
      await this.#channel.close()
      this.broken.throwIfAborted()
      this.#channel = this.#open()
      return this.#handshake('auto')
    }
  }

  async #handshake(mode: 'legacy' | 'auto'): Promise<Client> {
    const { transport, broken } = this.#channel
    const passOn = (): void => this.#broken.abort(broken.reason)
    broken.addEventListener('abort', passOn)
    const client = new Client({ name: 'labhost', version: '1' }, { versionNegotiation: { mode } })
    await client.connect(transport, { timeout: noTimeout, signal: this.broken }).catch((error) => {
      broken.removeEventListener('abort', passOn)
      throw broken.reason ?? error
    })
    tolerateOddTools(transport)
    return client
  }
}
