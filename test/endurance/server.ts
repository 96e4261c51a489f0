import type { ChildProcess } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import type { Site } from './site.ts'

/** Longer than a drain may take. */
const stopSeconds = 60
/** A kernel or an MCP server can be dead for a moment before its host knows. */
const aftermathMs = 2000

export type Victim = 'kernel' | 'mcp' | 'ssh' | 'host'

/** `labhost serve`, through all the processes that take its place in turn. */
export class Server {
  readonly name: string
  /** Pending while the host is being replaced. */
  url: Promise<string>
  readonly #site: Site
  readonly #struckAt = { kernel: -Infinity, mcp: -Infinity, ssh: -Infinity, host: -Infinity }
  #child!: ChildProcess
  #ended!: Promise<unknown[]>

  constructor(site: Site, name: string) {
    this.#site = site
    this.name = name
    this.url = this.#start()
  }

  get pid(): number {
    return this.#child.pid as number
  }

  noteBlow(victim: Victim): void {
    this.#struckAt[victim] = performance.now()
  }

  /** Whether a kill could be why work that began at this moment failed. */
  wasStruck(victim: Victim, began: number): boolean {
    return this.#struckAt.host >= began || (victim !== 'host' && this.#struckAt[victim] >= began - aftermathMs)
  }

  /** Returns once the host has gone. Another is then on its way. */
  async replace(signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    await this.#site.family.under(this.pid)
    const stopped = this.#signal(signal)
    this.url = stopped.then(() => this.#start())
    await stopped
  }

  async stop(signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    await this.#site.family.under(this.pid)
    await this.#signal(signal)
  }

  async #signal(signal: 'SIGKILL' | 'SIGTERM'): Promise<void> {
    const child = this.#child
    this.noteBlow('host')
    child.kill(signal)
    const impatience = setTimeout(() => child.kill('SIGKILL'), stopSeconds * 1000)
    const [status, cause] = await this.#ended
    clearTimeout(impatience)
    if (signal === 'SIGTERM' && status !== 0)
      this.#site.ledger.fault('stopped', `The ${this.name} host ended with ${status ?? cause}.`)
  }

  async #start(): Promise<string> {
    const child = this.#site.start(this.name, ['serve', '--port', '0'])
    this.#child = child
    this.#ended = once(child, 'close')
    const [line] = await Promise.race([once(createInterface(child.stdout), 'line'), this.#ended])
    const url = /http:\/\/[\d.:]+/.exec(String(line))?.[0]
    if (!url) throw new Error(`The ${this.name} host did not start. Its log is in ${this.#site.root}.`)
    return url
  }
}
