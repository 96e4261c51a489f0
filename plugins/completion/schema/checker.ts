import { once } from 'node:events'
import type { Worker } from 'node:worker_threads'
import pLimit from 'p-limit'
import { startWorker } from '#lib/worker'
import { HostError, messageOf } from '#sdk'
import type { Validation, ValidationRequest } from './worker.ts'

const resourceLimits = { maxOldGenerationSizeMb: 512 }

/** Applies schemas one at a time, in a thread that can be ended, since a pattern or a $ref can run for ever. */
export class SchemaChecker {
  readonly #seconds: number
  readonly #queue = pLimit(1)
  #worker: Worker | undefined

  constructor(seconds: number) {
    this.#seconds = seconds
  }

  /** How the value fails the schema, in phrases. It throws if the schema cannot be applied. */
  async violations(schema: unknown, value: unknown, signal: AbortSignal): Promise<string[]> {
    const validation = await this.#queue(() => this.#ask({ schema, value }, signal))
    if ('violations' in validation) return validation.violations
    throw new HostError('invalid_input', `The JSON Schema cannot be enforced: ${validation.unusable}.`)
  }

  async close(): Promise<void> {
    const worker = this.#worker
    this.#worker = undefined
    await worker?.terminate()
  }

  async #ask(request: ValidationRequest, signal: AbortSignal): Promise<Validation> {
    signal.throwIfAborted()
    const worker = this.#worker ?? (await this.#start())
    const deadline = AbortSignal.timeout(Math.ceil(this.#seconds * 1000))
    try {
      worker.postMessage(request)
      const [validation] = await once(worker, 'message', { signal: deadline })
      return validation
    } catch (error) {
      await this.close()
      const tooSlow = `it took over ${this.#seconds} s on this output. Simplify its patterns and references`
      return { unusable: deadline.aborted ? tooSlow : messageOf(error) }
    }
  }

  async #start(): Promise<Worker> {
    const worker = startWorker('worker', import.meta.url, { resourceLimits })
    await once(worker, 'message')
    // An error that comes while nobody is waiting for a verdict would otherwise end the host.
    this.#worker = worker.on('error', () => {})
    return worker
  }
}
