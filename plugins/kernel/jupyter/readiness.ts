import { setTimeout as sleep } from 'node:timers/promises'

const remembered = { readyMs: 5000, notReadyMs: 1000 }
const retryAfterMs = 500

/** Whether a kernel answers, without probing it on every question. */
export class Readiness {
  readonly #probe: () => Promise<boolean>
  #answer?: Promise<boolean>
  #expires = 0

  constructor(probe: () => Promise<boolean>) {
    this.#probe = probe
  }

  check(): Promise<boolean> {
    if (this.#answer && Date.now() < this.#expires) return this.#answer
    this.#expires = Number.POSITIVE_INFINITY
    this.#answer = this.#ask().then((ready) => {
      this.#expires = Date.now() + (ready ? remembered.readyMs : remembered.notReadyMs)
      return ready
    })
    return this.#answer
  }

  /** One miss may be a pause of the machine, so it takes two to call a kernel unreachable. */
  async #ask(): Promise<boolean> {
    if (await this.#probe()) return true
    await sleep(retryAfterMs)
    return this.#probe()
  }
}
