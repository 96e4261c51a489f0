import { untilAborted } from '#lib/abort'
import { newId } from '#lib/ids'
import { type Call, HostError, type Implementation, type Listener } from '#sdk'
import type { CellQueue } from '../cell-queue.ts'
import type { Cell } from '../contract.ts'
import type { KernelContext } from '../kernel.ts'
import { prefixOf } from '../language.ts'
import type { Query } from './messages.ts'
import type { notebookMethods } from './methods.ts'

interface Prompt {
  listener: Listener
  answer(value: string): void
}

export function notebookHandlers(
  context: KernelContext,
  queueOf: (call: Call) => CellQueue,
): Implementation<typeof notebookMethods> {
  const { secrets } = context
  const prompts = new Map<string, Prompt>()

  function notebookOf(call: Call): Listener {
    const listener = queueOf(call).relay.listenerOf(call.caller.clientId)
    if (listener) return listener
    throw new HostError('invalid_input', 'Only a notebook that runs on the labhost kernelspec calls this.')
  }

  async function ask(call: Call, prompt: string, password: boolean): Promise<string> {
    const queue = queueOf(call)
    const { request, caller } = queue.unfinished(call.actionId)?.submission ?? {}
    const listener = request?.allow_stdin && queue.relay.listenerOf(caller?.clientId)
    if (!request || !listener)
      throw new HostError('unavailable', 'Nobody is there to type. Only a notebook takes input.')
    const prompt_id = newId('prompt')
    const answered = new Promise<string>((answer) => prompts.set(prompt_id, { listener, answer }))
    queue.relay.tell(request.msg_id, {
      kind: 'prompt',
      prompt_id,
      prompt: secrets.mask(call.session, prompt),
      password,
    })
    try {
      return await untilAborted(call.signal, untilAborted(listener.left, answered))
    } catch {
      throw new HostError('unavailable', 'The prompt got no answer.')
    } finally {
      prompts.delete(prompt_id)
    }
  }

  return {
    input: async ({ prompt }, call) => ({ value: await ask(call, prompt, false) }),

    async getpass({ prompt }, call) {
      const value = await ask(call, prompt, true)
      secrets.learn(call.session, value)
      return { value }
    },

    reply({ prompt_id, value }, call) {
      const [listener, prompt] = [notebookOf(call), prompts.get(prompt_id)]
      if (prompt?.listener !== listener) throw new HostError('not_found', 'That prompt is no longer open.')
      prompt.answer(value)
      return { ok: true }
    },

    async query({ language, ...query }, call) {
      const { surface, principal } = call.caller
      // The console completes code too.
      if (surface !== 'http' || principal?.kind !== 'operator') notebookOf(call)
      const prefix = prefixOf(context, language)
      const reply = await queueOf(call).withKernel(call.signal, ({ client }) =>
        client.request('shell', shifted(query, prefix)),
      )
      if (!reply) throw new HostError('unavailable', 'The kernel ended before it answered.')
      for (const key of ['cursor_start', 'cursor_end'])
        if (typeof reply.content[key] === 'number') reply.content[key] -= prefix.length
      return { content: secrets.mask(call.session, reply.content) }
    },

    /** The kernel handles a message that runs none of the user's code. For any other it gives the code of a cell. */
    async comm({ msg_id, buffers, ...message }, call) {
      const queue = queueOf(call)
      queue.relay.follow(msg_id, notebookOf(call), true)
      const code = await queue.withKernel(call.signal, (kernel) =>
        kernel.offer({ ...message, header: { msg_id }, buffers: buffers.map((each) => Buffer.from(each, 'base64')) }),
      )
      if (code === undefined) queue.relay.end(msg_id)
      const request = { msg_id, store_history: false }
      return { cell: code === undefined ? null : ((await call.invoke('kernel.execute', { code, request })) as Cell) }
    },
  }
}

/** As a question about a cell that begins with the prefix. */
function shifted({ type, content }: Query, prefix: string): Query {
  const { code = '', cursor_pos } = content
  const cursor = typeof cursor_pos === 'number' && { cursor_pos: cursor_pos + prefix.length }
  return { type, content: { ...content, code: prefix + code, ...cursor } }
}
