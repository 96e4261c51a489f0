import { once } from 'node:events'
import { extname } from 'node:path'
import { Worker } from 'node:worker_threads'
import pLimit from 'p-limit'
import { HostError, messageOf } from '#sdk'

const entry = new URL(`markdown-worker${extname(import.meta.url)}`, import.meta.url)
// Run from its sources, the worker is TypeScript, and a thread does not inherit the loader.
const loader = entry.pathname.endsWith('.ts')
  ? `import(${JSON.stringify(import.meta.resolve('tsx/esm/api'))}).then((tsx) => tsx.register())`
  : 'Promise.resolve()'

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
    const worker = new Worker(`${loader}.then(() => import(${JSON.stringify(entry.href)}))`, {
      eval: true,
      execArgv: [],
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
