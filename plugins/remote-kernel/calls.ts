import { Duplex } from 'node:stream'
import { getOrSet } from '#lib/maps'
import { orElse } from '#lib/or-else'
import type { Link } from './link.ts'

/** The bridge connections of one kernel on a target. They travel as whole lines. */
export class Calls {
  readonly #link: Link
  readonly #name: string
  readonly #accept: (stream: Duplex) => void
  readonly #isRepeatable: (method: string) => boolean
  readonly #open = new Map<number, Duplex>()
  #isDetached = false

  constructor(link: Link, name: string, accept: (stream: Duplex) => void, isRepeatable: (method: string) => boolean) {
    this.#link = link
    this.#name = name
    this.#accept = accept
    this.#isRepeatable = isRepeatable
  }

  /** `isRepeat` says that an earlier host had been sent it, and never answered. */
  receive(call: number, line: Buffer, isRepeat: boolean): void {
    const { id, method = '' } = (isRepeat && orElse(() => JSON.parse(String(line)))) || {}
    if (!isRepeat || this.#isRepeatable(method)) return void this.#streamOf(call).push(line)
    const message = `The host stopped during ${method}, which may have taken effect. Check that before you call it again.`
    const refusal = { type: 'host_response', id, error: { code: 'unavailable', message } }
    this.#answer(call, Buffer.from(`${JSON.stringify(refusal)}\n`))
  }

  onHungUp(call: number): void {
    this.#open.get(call)?.destroy()
  }

  /** The kernel is told nothing more, so its calls wait for the next host. */
  detach(): void {
    this.#isDetached = true
  }

  #streamOf(call: number): Duplex {
    return getOrSet(this.#open, call, () => {
      const stream = new Duplex({
        read() {},
        write: (line, _, done) => done(void this.#answer(call, line)),
      }).on('close', () => {
        this.#open.delete(call)
        if (!this.#isDetached) this.#link.tell('hang_up', { name: this.#name, call })
      })
      this.#accept(stream)
      return stream
    })
  }

  #answer(call: number, line: Buffer): void {
    const is_last = line.subarray(0, 40).includes('host_response')
    if (!this.#isDetached) this.#link.tell('answer', { name: this.#name, call, is_last }, line)
  }
}
