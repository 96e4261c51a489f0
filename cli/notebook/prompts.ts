import { setTimeout as sleep } from 'node:timers/promises'
import { describeApproval } from '#sdk/describe-approval'
import type { Message } from '../../plugins/kernel/jupyter/wire.ts'
import { answerTo, questionFor } from '../approve.ts'
import type { NotebookSession } from './session.ts'
import type { KernelSockets } from './sockets.ts'

const pollMs = 150

/**
 * Puts questions to the person at the notebook, one at a time. The stdin channel ends in this process, outside the
 * sandbox, and a cell's `input()` only comes here as a call, so no code of a cell's can reply on it.
 */
export class Prompts {
  readonly #sockets: KernelSockets
  #turn: Promise<unknown> = Promise.resolve()
  #open?: { id: string; answer(value: string): void }

  constructor(sockets: KernelSockets) {
    this.#sockets = sockets
  }

  /** Undefined if the signal aborts first. */
  ask(request: Message, prompt: string, password: boolean, signal: AbortSignal): Promise<string | undefined> {
    const turn = this.#turn.then(
      () =>
        new Promise<string | undefined>((answer) => {
          if (signal.aborted) return answer(undefined)
          signal.addEventListener('abort', () => answer(undefined))
          this.#open = { id: this.#sockets.answer('stdin', request, 'input_request', { prompt, password }), answer }
        }),
    )
    this.#turn = turn
    return turn
  }

  /** A prompt that was given up on may still be on the page, and what is typed there must not answer the next. */
  receive({ parent, content }: Message): void {
    if ((parent.msg_id ?? this.#open?.id) === this.#open?.id) this.#open?.answer(String(content.value))
  }

  /** Asks about each of the session's approvals, until the signal aborts. A request may be waiting behind any. */
  async followApprovals(session: NotebookSession, request: Message, signal: AbortSignal): Promise<void> {
    const asked = new Map<string, AbortController>()
    try {
      do {
        const pending = await session.approvals()
        for (const [id, open] of asked) if (!pending.some((approval) => approval.id === id)) open.abort()
        for (const approval of pending.filter(({ id }) => !asked.has(id))) {
          const open = new AbortController()
          asked.set(approval.id, open)
          void this.ask(request, `${describeApproval(approval)}\n${questionFor(approval)}`, false, open.signal)
            .then((typed) => (typed === undefined ? undefined : session.answer(approval.id, answerTo(approval, typed))))
            // Someone else has answered it meanwhile.
            .catch(() => {})
        }
      } while (await sleep(pollMs, true, { signal }).catch(() => false))
    } finally {
      for (const open of asked.values()) open.abort()
    }
  }
}
