/** A deadline that stands still while its work waits for a person. */
export class Countdown {
  readonly #onExpiry: () => void
  #leftMs: number
  #runningSince = 0
  #timer?: NodeJS.Timeout
  #pauses = 0

  constructor(seconds: number, onExpiry: () => void) {
    this.#leftMs = seconds * 1000
    this.#onExpiry = onExpiry
    this.#run()
  }

  /** Returns the function that resumes it. Pauses may overlap. */
  pause(): () => void {
    if (this.#pauses++ === 0) {
      clearTimeout(this.#timer)
      this.#leftMs -= performance.now() - this.#runningSince
    }
    return () => void (--this.#pauses === 0 && this.#run())
  }

  /** A pause that never ends. */
  cancel(): void {
    this.pause()
  }

  #run(): void {
    this.#runningSince = performance.now()
    const expire = (): void => {
      this.cancel()
      this.#onExpiry()
    }
    this.#timer = setTimeout(expire, Math.max(0, this.#leftMs))
  }
}
