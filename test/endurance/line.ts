import { type ErrorCode, HostError, messageOf } from 'labhost'
import { Client } from 'undici'
import type { Server } from './server.ts'
import type { Site } from './site.ts'

const patienceSeconds = 120

/** The connection broke, so the caller cannot know whether the work was done. */
export class CutOff extends Error {}
export class NeverEnded extends Error {}

/** One caller's connection. Each has its own, so that a host at rest always has as many sockets. */
export class Line {
  readonly #site: Site
  #open?: { url: string; client: Client }

  constructor(site: Site) {
    this.#site = site
  }

  async send<Reply>(server: Server, method: string, path: string, body?: object): Promise<Reply> {
    const { ledger, token } = this.#site
    const client = this.#clientFor(await server.url)
    const signal = AbortSignal.timeout(patienceSeconds * 1000)
    const began = performance.now()
    const text = await client
      .request({ method, path, signal, headers: { authorization: `Bearer ${token}` }, body: JSON.stringify(body) })
      .then((response) => response.body.text())
      .catch((error) => {
        throw signal.aborted ? new NeverEnded(`${path} took over ${patienceSeconds} s.`) : new CutOff(messageOf(error))
      })
    ledger.slowestCallMs = Math.max(ledger.slowestCallMs, performance.now() - began)
    const reply: Reply & { error?: { code: ErrorCode; message: string } } = JSON.parse(text)
    if (reply.error) throw new HostError(reply.error.code, reply.error.message)
    return reply
  }

  close(): void {
    void this.#open?.client.destroy()
    this.#open = undefined
  }

  #clientFor(url: string): Client {
    if (this.#open?.url !== url) {
      this.close()
      this.#open = { url, client: new Client(url) }
    }
    return this.#open.client
  }
}
