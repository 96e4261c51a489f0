import pLimit from 'p-limit'
import { waitAtMost } from '#lib/abort'
import { newId } from '#lib/ids'
import { clip } from '#lib/wording'
import { type ErrorCode, type Failure, HostError, messageOf } from '#sdk'
import type { PartialBatch } from './methods.ts'

interface Answer {
  text: string
  isCutShort: boolean
}

/** How one request ended. It is stored, so fields can be added but never changed. */
export type Ending = Partial<Answer> & { failure?: Failure }

/** Where a batch is kept while it runs. */
export interface Journal {
  open(batchId: string, size: number): void
  add(batchId: string, index: number, ending: Ending): void
  /** A batch that was not answered in full is kept for `llm.partial`. */
  close(batchId: string, partial: PartialBatch | undefined): void
}

/** After one of these the rest would fail alike, and slowly, so they are not sent. */
const hopeless: readonly ErrorCode[] = ['unavailable', 'denied', 'rate_limited']
const unanswered: Failure = { code: 'failed', message: 'The batch ended before this request was answered.' }

/** A list of requests on its way through the model. */
export class Batch<Request> {
  readonly #id = newId('batch')
  readonly #requests: Request[]
  readonly #journal: Journal
  readonly #endings = new Map<number, Ending>()

  constructor(requests: Request[], journal: Journal) {
    this.#requests = requests
    this.#journal = journal
  }

  async run(
    answer: (request: Request) => Promise<Answer>,
    concurrency: number,
    signal: AbortSignal,
  ): Promise<PartialBatch> {
    let isHopeless = false
    const attempt = async (request: Request, index: number): Promise<void> => {
      if (isHopeless || signal.aborted) return
      const ending: Ending = await answer(request).then(
        ({ text, isCutShort }) => ({ text, isCutShort }),
        (error) => ({
          failure: { code: error instanceof HostError ? error.code : 'failed', message: messageOf(error) },
        }),
      )
      if (signal.aborted) return
      isHopeless ||= hopeless.some((code) => code === ending.failure?.code)
      this.#endings.set(index, ending)
      this.#journal.add(this.#id, index, ending)
    }
    const limit = pLimit(concurrency)
    this.#journal.open(this.#id, this.#requests.length)
    const all = Promise.all(this.#requests.map((request, index) => limit(attempt, request, index)))
    // A cancelled caller may ask for the answers at once, so this does not wait for the requests to unwind.
    await waitAtMost(all, undefined, signal)

    const outcome = partialOf(this.#id, this.#requests.length, this.#endings)
    this.#journal.close(this.#id, outcome.errors.length > 0 ? outcome : undefined)
    return outcome
  }

  /** Null if no request failed. */
  error(): HostError | null {
    const failures = [...this.#endings].flatMap(([index, { failure }]) => (failure ? { index, ...failure } : []))
    const [first, ...others] = failures.sort((a, b) => a.index - b.index)
    if (!first) return null
    const total = this.#requests.length
    const unsent = total - this.#endings.size
    const answered = this.#endings.size - failures.length
    const sentences = [
      `The request at index ${first.index} failed: ${first.message}`,
      others.length > 0 && `${others.length} more failed, at ${listIndexes(others.map(({ index }) => index))}.`,
      unsent > 0 && `${unsent} were then not sent.`,
      `${answered} of ${total} were answered, and host.llm.partial("${this.#id}") has those answers.`,
    ]
    return new HostError(first.code, sentences.filter(Boolean).join(' '))
  }
}

export function partialOf(batch_id: string, size: number, endings: Map<number, Ending>): PartialBatch {
  const indexes = [...Array(size).keys()]
  const answers = indexes.map((index) => endings.get(index)?.text ?? null)
  return {
    batch_id,
    answers,
    errors: indexes
      .filter((index) => answers[index] === null)
      .map((index) => ({ index, ...(endings.get(index)?.failure ?? unanswered) })),
    cut_short: indexes.filter((index) => endings.get(index)?.isCutShort),
  }
}

export function listIndexes(indexes: number[]): string {
  return `${indexes.length === 1 ? 'index' : 'indexes'} ${clip(indexes.join(', '), 200)}`
}
