import { once } from 'node:events'
import pLimit from 'p-limit'
import { startWorker } from '#lib/worker'
import { HostError, messageOf } from '#sdk'

/** Converts pages one at a time, each in a thread that can be stopped, since a parser can take any time or memory. */
export class MarkdownConverter {
  readonly #seconds: number
  readonly #inTurn = pLimit(1)

  constructor(seconds: number) {
    this.#seconds = seconds
  }

  convert(html: string, url: string, signal: AbortSignal): Promise<string> {
    return this.#inTurn(() => this.#inThread(html, url, signal))
  }

  async #inThread(html: string, url: string, signal: AbortSignal): Promise<string> {
    signal.throwIfAborted()
    const worker = startWorker('markdown-worker', import.meta.url, {
      workerData: { html, url },
      resourceLimits: { maxOldGenerationSizeMb: 1024 },
    })
    const deadline = AbortSignal.timeout(Math.ceil(this.#seconds * 1000))
    try {
      const [markdown] = await once(worker, 'message', { signal: AbortSignal.any([signal, deadline]) })
      return markdown
    } catch (error) {
      const cause = deadline.aborted ? `it took over ${this.#seconds} s` : messageOf(error)
      throw new HostError('too_large', `The page could not be read as Markdown: ${cause}. Save it with web_download.`)
    } finally {
      await worker.on('error', () => {}).terminate()
    }
  }
}
