import { addAbortListener } from 'node:events'
import { LRUCache } from 'lru-cache'
import type { Notice } from '#sdk'
import type { Cell, LiveMessage } from '../../plugins/kernel/contract.ts'
import type { Message, MessageBody } from '../../plugins/kernel/jupyter/wire.ts'
import type { Prompts } from './prompts.ts'
import type { NotebookSession } from './session.ts'
import type { KernelSockets } from './sockets.ts'

/** One request that the session's kernel works on. */
export interface Run {
  /** As the kernel knows it. */
  id: string
  request: Message
  isAttended: boolean
  /** Says which of its outputs the notebook gets, and how. */
  show(output: MessageBody): MessageBody | undefined
}

export interface Ran {
  cell: Cell | null
  reply?: Record<string, unknown>
}

interface Current extends Run {
  session: NotebookSession
  over: AbortController
  cellId?: string
  isInterrupted?: boolean
  end(reply?: Ran['reply']): void
}

/** These are about the stored cell, or say what the notebook shows anyway. */
const untold = ['interpreter', 'output_truncated', 'background_output', 'error_shown']

/** Passes the session's live messages on to the notebook, under the requests that caused them. */
export class Runs {
  readonly #sockets: KernelSockets
  readonly #prompts: Prompts
  /** A thread may print under its cell long after that has ended. */
  readonly #recent = new LRUCache<string, Pick<Run, 'show'> & Pick<Message, 'header'>>({ max: 2000 })
  #current?: Current

  constructor(sockets: KernelSockets, prompts: Prompts) {
    this.#sockets = sockets
    this.#prompts = prompts
  }

  /** Resolves when the call has returned, and its last message has been passed on. */
  async run(session: NotebookSession, run: Run, call: () => Promise<Cell | null>): Promise<Ran> {
    const over = new AbortController()
    let end!: Current['end']
    const ended = new Promise<Ran['reply']>((resolve) => {
      end = resolve
    })
    this.#recent.set(run.id, { show: run.show, header: run.request.header })
    this.#current = { ...run, session, over, end }
    const follow = (): void => void this.#prompts.followApprovals(session, run.request, over.signal).catch(() => {})
    // Most cells are over by then, and pay nothing.
    const following = run.isAttended ? setTimeout(follow, 50) : undefined
    try {
      const cell = await call()
      const losing = addAbortListener(session.lost, () => end())
      const reply = await ended.finally(() => losing[Symbol.dispose]())
      return { cell, reply }
    } finally {
      this.#current = undefined
      clearTimeout(following)
      over.abort('over')
    }
  }

  /** Only the notebook's own cell is stopped, and never another client's that it waits behind. */
  async interrupt(): Promise<void> {
    const current = this.#current
    if (!current) return
    current.isInterrupted = true
    if (current.cellId) await current.session.call('kernel.interrupt', { cell_id: current.cellId })
  }

  tell({ header }: Message, notices: Notice[]): void {
    const lines = notices.flatMap(({ kind, message }) => (untold.includes(kind) ? [] : `labhost: ${message}\n`))
    if (lines.length > 0)
      this.#sockets.publish({ type: 'stream', content: { name: 'stderr', text: lines.join('') }, parent: header })
  }

  receive(message: LiveMessage): void {
    if (message.kind === 'iopub') this.#publish(message)
    const current = this.#current
    if (!current || current.id !== message.request) return
    if (message.kind === 'ended') current.end(message.reply)
    else if (message.kind === 'prompt') void this.#prompt(current, message)
    else if (message.kind === 'accepted') {
      current.cellId = message.cell_id
      if (current.isInterrupted) void this.interrupt()
    }
  }

  #publish({ request = '', type, content, metadata, buffers = [] }: LiveMessage & { kind: 'iopub' }): void {
    const { show, header: parent } = this.#recent.get(request) ?? {}
    const shown = type.startsWith('comm_') ? { type, content } : show?.({ type, content })
    const decoded = buffers.map((buffer) => Buffer.from(buffer, 'base64'))
    if (shown) this.#sockets.publish({ ...shown, parent, metadata: { ...metadata }, buffers: decoded })
  }

  async #prompt({ request, session, over }: Current, asked: LiveMessage & { kind: 'prompt' }): Promise<void> {
    const value = await this.#prompts.ask(request, asked.prompt, asked.password, over.signal)
    // The cell may have stopped waiting.
    if (value !== undefined) await session.call('kernel.reply', { prompt_id: asked.prompt_id, value }).catch(() => {})
  }
}
