import { randomUUID } from 'node:crypto'
import { waitAtMost } from '#lib/abort'
import { toFailure } from '#sdk/errors'
import { version } from '#sdk/version'
import type { Cell } from '../../plugins/kernel/contract.ts'
import type { Message, MessageBody } from '../../plugins/kernel/jupyter/wire.ts'
import { CommMessage, Query, reopenWidgets } from '../../plugins/kernel/notebook/messages.ts'
import { History } from './history.ts'
import type { Ran, Runs } from './runs.ts'
import type { NotebookSession } from './session.ts'
import type { KernelSockets } from './sockets.ts'

type Content = Record<string, unknown>

interface Parts {
  language: 'python' | 'r'
  sockets: KernelSockets
  runs: Runs
  /** It rejects if the host could not start, which each cell then shows. */
  session: Promise<NotebookSession>
}

/** For as long as the kernel itself cannot say. */
const languages = {
  python: { name: 'python', version: '', mimetype: 'text/x-python', file_extension: '.py' },
  r: { name: 'R', version: '', mimetype: 'text/x-r-source', file_extension: '.r', codemirror_mode: 'r' },
}

/** Front ends give up on a kernel that says nothing for a minute, and the first start may have to build one. */
const infoSeconds = 15
const joinLine = /^\s*%join\b[ \t]*([^#\n]*)(#.*)?\s*$/

/** Answers a notebook's requests on the shell channel, in order, through the session. */
export class Shell {
  readonly #parts: Parts
  readonly #history = new History()
  readonly #waiting = new Set<Message>()
  readonly #aborted = new WeakSet<Message>()
  #turn: Promise<void> = Promise.resolve()
  #executionCount = 0
  #languageInfo: unknown
  #askedInfo?: Promise<unknown>

  constructor(parts: Parts) {
    this.#parts = parts
    this.#languageInfo = languages[parts.language]
  }

  receive(request: Message): void {
    const { sockets } = this.#parts
    const announce = (execution_state: string): void =>
      sockets.publish({ type: 'status', content: { execution_state }, parent: request.header })
    this.#waiting.add(request)
    this.#turn = this.#turn.then(async () => {
      this.#waiting.delete(request)
      announce('busy')
      const reply = await this.#answer(request).catch(failureOf)
      if (request.type.endsWith('_request')) sockets.answer('shell', request, replyTo(request), reply)
      announce('idle')
    })
  }

  async kernelInfo(): Promise<Content> {
    const learn = ({ language_info = this.#languageInfo }: Content): void => {
      this.#languageInfo = language_info
    }
    this.#askedInfo ??= waitAtMost(
      this.#query({ type: 'kernel_info_request', content: {} }).then(learn, () => {}),
      infoSeconds,
    )
    await this.#askedInfo
    return {
      status: 'ok',
      protocol_version: '5.3',
      implementation: 'labhost',
      implementation_version: version,
      language_info: this.#languageInfo,
      banner: `labhost ${version}. Cells run in its sandbox, and have host. %join lists the sessions that you can join.`,
      help_links: [],
    }
  }

  async #answer(request: Message): Promise<Content> {
    const { type, content } = request
    if (type === 'execute_request') return this.#aborted.has(request) ? { status: 'aborted' } : this.#execute(request)
    if (type === 'kernel_info_request') return this.kernelInfo()
    if (type === 'history_request') return { ...this.#history.answer(content) }
    if (CommMessage.shape.type.safeParse(type).success) return this.#comm(request)
    return this.#query(Query.parse({ type, content }))
  }

  async #query(query: Query): Promise<Content> {
    const { session, language } = this.#parts
    return (await (await session).call<{ content: Content }>('kernel.query', { ...query, language })).content
  }

  async #execute(request: Message): Promise<Content> {
    const { silent, stop_on_error = true } = request.content
    const reply = await this.#runCell(request).catch((error) => this.#fail(request, failureOf(error)))
    if (typeof reply.execution_count === 'number') this.#executionCount = reply.execution_count
    if (reply.status !== 'ok' && stop_on_error && !silent) for (const each of this.#waiting) this.#aborted.add(each)
    return { payload: [], user_expressions: {}, execution_count: this.#executionCount, ...reply }
  }

  /** A silent request is recorded like any other, and only its output is kept from the notebook. */
  async #runCell(request: Message): Promise<Content> {
    const { runs } = this.#parts
    const { code = '', silent, store_history = true, user_expressions = {} } = request.content
    const session = await this.#parts.session
    const [, toJoin] = joinLine.exec(String(code)) ?? []
    if (toJoin !== undefined) return this.#join(session, request, toJoin.trim())

    let shown: string | null = null
    function show({ type, content }: MessageBody): MessageBody | undefined {
      if (type === 'execute_result') shown = textOf(content)
      if (silent && (type === 'execute_input' || type === 'execute_result')) return undefined
      return { type, content: type === 'execute_input' ? { ...content, code } : content }
    }
    const isStored = Boolean(store_history) && !silent
    const ran = await this.#run(request, String(request.header.msg_id), String(code), isStored, show)
    const { cell, reply } = ran
    if (!silent) runs.tell(request, [...session.notices.splice(0), ...(cell?.notices ?? [])])
    if (isStored && cell?.execution_count) this.#history.add({ line: cell.execution_count, code: String(code), shown })
    if (!reply) return this.#fail(request, errorReply('CellError', `The cell ended as "${cell?.status}".`))
    if (reply.status !== 'ok') return reply
    return { ...reply, user_expressions: await this.#evaluate(request, { ...(user_expressions as Content) }) }
  }

  async #evaluate(request: Message, expressions: Content): Promise<Content> {
    const values: Content = {}
    for (const [name, code] of Object.entries(expressions)) {
      values[name] = { status: 'ok', data: {}, metadata: {} }
      await this.#run(request, randomUUID(), String(code), false, ({ type, content }) => {
        if (type === 'error') values[name] = { status: 'error', ...content }
        else if (content.data) values[name] = { status: 'ok', data: content.data, metadata: content.metadata }
        return undefined
      })
    }
    return values
  }

  async #run(
    request: Message,
    id: string,
    code: string,
    store_history: boolean,
    show: (output: MessageBody) => MessageBody | undefined,
  ): Promise<Ran> {
    const { runs, language } = this.#parts
    const session = await this.#parts.session
    const isAttended = request.content.allow_stdin !== false
    const input = { code, language, request: { msg_id: id, store_history, allow_stdin: isAttended } }
    return runs.run(session, { id, request, isAttended, show }, () => session.call('kernel.execute', input, isAttended))
  }

  async #comm(request: Message, isAttended = false): Promise<Content> {
    const { runs } = this.#parts
    const { type, content, metadata, header } = request
    const id = String(header.msg_id)
    const buffers = request.buffers.map((buffer) => Buffer.from(buffer).toString('base64'))
    const show = (output: MessageBody): MessageBody | undefined =>
      output.type === 'execute_input' ? undefined : output
    try {
      const session = await this.#parts.session
      const input = { type, msg_id: id, content, metadata, buffers }
      const send = async (): Promise<Cell | null> => (await session.call<Ran>('kernel.comm', input)).cell
      const { cell } = await runs.run(session, { id, request, isAttended, show }, send)
      // A widget's message has no place on the page, so these wait for the next cell.
      session.notices.push(...(cell?.notices ?? []))
      return {}
    } catch (error) {
      return this.#fail(request, failureOf(error))
    }
  }

  async #join(session: NotebookSession, request: Message, idOrName: string): Promise<Content> {
    const text = await (idOrName ? session.join(idOrName) : session.listLive())
    this.#parts.sockets.publish({
      type: 'stream',
      content: { name: 'stdout', text: `${text}\n` },
      parent: request.header,
    })
    const content = { comm_id: randomUUID(), target_name: reopenWidgets, data: {} }
    if (idOrName && (await session.call<{ state: string }>('kernel.status', {})).state !== 'stopped')
      await this.#comm({ ...request, type: 'comm_open', content }, request.content.allow_stdin !== false)
    return { status: 'ok' }
  }

  #fail({ header }: Message, reply: Content): Content {
    const { status: _, ...content } = reply
    this.#parts.sockets.publish({ type: 'error', content, parent: header })
    return reply
  }
}

export function replyTo({ type }: Message): string {
  return type.replace(/_request$/, '_reply')
}

function textOf({ data }: Content): string | null {
  const text = (data as Content | undefined)?.['text/plain']
  return typeof text === 'string' ? text.slice(0, 1000) : null
}

function failureOf(error: unknown): Content {
  const { code, message } = toFailure(error, 'failed')
  return errorReply('HostError', `[${code}] ${message}`)
}

function errorReply(ename: string, evalue: string): Content {
  return { status: 'error', ename, evalue, traceback: [`${ename}: ${evalue}`] }
}
