import { hash } from 'node:crypto'
import type { Kernels } from 'labhost/plugins/kernel/contract'
import { LRUCache } from 'lru-cache'
import { type Call, messageOf } from '#sdk'
import type { Gate } from './methods.ts'
import { sidecarFile } from './names.ts'

/** Says whether a sidecar compiles. It never runs one. */
export class SidecarGate {
  readonly #kernels: Kernels
  readonly #verdicts = new LRUCache<string, Gate>({ max: 1000, ttl: 60_000 })

  constructor(kernels: Kernels) {
    this.#kernels = kernels
  }

  async check(call: Call, source: Buffer): Promise<Gate> {
    // What is valid depends on the version of Python, which each frame can choose.
    const key = `${call.frameId} ${hash('sha256', source)}`
    const known = this.#verdicts.get(key)
    if (known) return known
    try {
      const error = await this.#kernels.compile(call, source, sidecarFile)
      const verdict = { ok: error === null, error }
      this.#verdicts.set(key, verdict)
      return verdict
    } catch (error) {
      call.signal.throwIfAborted()
      return { ok: false, error: `It could not be checked: ${messageOf(error)}` }
    }
  }
}
