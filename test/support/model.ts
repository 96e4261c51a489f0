import { json } from 'node:stream/consumers'
import { loopbackServer } from './loopback.ts'

export const providers = ['openai-compatible', 'openai', 'anthropic'] as const
export const modelKey = 'the-model-key-0451'

/** A request, the same in every wire format. */
interface Asked {
  system: string
  /** The first user message: a prompt, or an agent's task. */
  task: string
  /** All that was said since the model last spoke, tool results included. */
  latest: string
  /** How many turns the model has had. */
  turn: number
  body: Record<string, unknown>
  headers: Record<string, unknown>
  /** Resolves when the request ends, or its sender hangs up. */
  closed: Promise<unknown>
}

/** Text, or a reply in parts. `raw` is sent as it is, with `status` and `headers`. */
type Scripted =
  | string
  | { text?: string; calls?: { name: string; input: unknown }[]; finish?: 'length' | 'refusal'; uncounted?: boolean }
  | { status: number; headers?: Record<string, string>; raw?: string }

export const cell = (code: string) => ({ calls: [{ name: 'run_cell', input: { code } }] })

export const submit = (output: unknown, more = {}) => ({
  calls: [{ name: 'submit_output', input: { output, completion_bullets: ['Finished the task'], ...more } }],
})

/** For an agent whose task ends in a line "RUN:" and Python: runs that, and gives up unless it submitted. */
export const runTask = ({ task, turn, latest }: Asked) =>
  turn === 0 ? cell(task.slice(task.indexOf('RUN:\n') + 5)) : submit(latest, { task_status: 'failed' })

/**
 * A model server on loopback that speaks each wire format, and says what `script` returns.
 * With a `dialect`, it adds to its chat completions what that service does, and refuses what that service does.
 *
 * @example
 * const model = await scriptedModel(runTask)
 * const host = await testHost({ plugins: [llm, completion, delegation], env: model.env })
 * await host.call('delegate', { request: 'RUN:\nhost.submit_output(1 + 1, ["Added"])' })
 */
export async function scriptedModel(
  script: (asked: Asked) => Scripted | Promise<Scripted>,
  provider = providers[0],
  dialect = {},
) {
  const asked: Asked[] = []
  const { url } = await loopbackServer(async (request, response) => {
    const format = formats[request.url]
    if (!format) return void response.writeHead(404).end()
    const body = await json(request)
    const fault = format.fault(body) || (body.messages && dialect.fault?.(body))
    const closed = new Promise((resolve) => response.on('close', resolve))
    asked.push({ ...read(body.input ? asMessages(body) : body), body, headers: request.headers, closed })
    const reply = fault ? { status: 400 } : await script(asked.at(-1))
    if (reply.status) {
      const error = { type: 'error', error: { type: 'api_error', message: fault || 'The script says no' } }
      return void response.writeHead(reply.status, reply.headers).end(reply.raw ?? JSON.stringify(error))
    }
    const answer = format.write(typeof reply === 'string' ? { text: reply } : reply, `call_${asked.length}_`, body)
    if (answer.choices) dialect.amend?.(answer.choices[0].message)
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(answer))
  })
  const env = {
    LABHOST_LLM_PROVIDER: provider,
    LABHOST_LLM_BASE_URL: `${url}/v1`,
    LABHOST_LLM_MODEL: 'scripted',
    LABHOST_LLM_API_KEY: modelKey,
  }
  return { url, env, asked }
}

function textOf(content) {
  return Array.isArray(content) ? content.map((part) => textOf(part.text ?? part.content)).join('\n') : (content ?? '')
}

function asMessages({ input }) {
  const roles = {
    developer: 'system',
    function_call_output: 'tool',
    function_call: 'assistant',
    reasoning: 'assistant',
  }
  const all = input.map(({ role, type, content, output }) => ({
    role: roles[role ?? type] ?? role,
    content: content ?? output,
  }))
  // One turn of the model's is several items.
  return { messages: all.filter(({ role }, index) => role !== 'assistant' || all[index - 1]?.role !== role) }
}

function read({ system, messages }) {
  const roles = messages.map(({ role }) => role)
  const contents = messages.map(({ content }) => textOf(content))
  return {
    system: textOf(system) || (contents[roles.indexOf('system')] ?? ''),
    task: contents[roles.indexOf('user')],
    latest: contents.slice(Math.max(roles.lastIndexOf('assistant'), roles.indexOf('system')) + 1).join('\n'),
    turn: roles.filter((role) => role === 'assistant').length,
  }
}

/** Every provider refuses a conversation in which a tool call has no result. */
const unanswered = (calls, results) => calls.join() !== results.join() && 'A tool call has no result'

const reasons = (model) => model.startsWith('gpt-5')
const asArguments = (input) => (typeof input === 'string' ? input : JSON.stringify(input))

const formats = {
  '/v1/chat/completions': {
    fault: ({ messages }) =>
      unanswered(
        messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ id }) => id)),
        messages.flatMap(({ tool_call_id }) => tool_call_id ?? []),
      ),
    write: ({ text = null, calls, finish, uncounted }, prefix) => ({
      id: 'chatcmpl-1',
      object: 'chat.completion',
      choices: [
        {
          index: 0,
          message: {
            role: 'assistant',
            content: text,
            tool_calls: calls?.map(({ name, input }, index) => ({
              id: prefix + index,
              type: 'function',
              function: { name, arguments: asArguments(input) },
            })),
          },
          finish_reason: { length: 'length', refusal: 'content_filter' }[finish] ?? (calls ? 'tool_calls' : 'stop'),
        },
      ],
      usage: uncounted ? undefined : { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 },
    }),
  },
  '/v1/responses': {
    fault({ model, input, max_output_tokens, temperature, store }) {
      const idsOf = (kind) => input.flatMap(({ type, call_id }) => (type === kind ? call_id : []))
      const needsStore = ({ type, encrypted_content }) =>
        type === 'item_reference' || (type === 'reasoning' && !encrypted_content)
      if (max_output_tokens < 16) return 'max_output_tokens is below its minimum of 16'
      if (reasons(model) && temperature !== undefined) return 'This model takes no temperature'
      if (store === false && input.some(needsStore)) return 'An item is not found, since nothing was stored'
      return unanswered(idsOf('function_call'), idsOf('function_call_output'))
    },
    write({ text, calls = [], finish }, prefix, { model, include }) {
      const encrypted_content = include?.includes('reasoning.encrypted_content') ? `sealed_${prefix}` : undefined
      const said =
        finish === 'refusal' ? { type: 'refusal', refusal: text } : { type: 'output_text', text, annotations: [] }
      return {
        id: 'resp_1',
        created_at: 1,
        status: finish === 'length' ? 'incomplete' : 'completed',
        incomplete_details: finish === 'length' ? { reason: 'max_output_tokens' } : null,
        output: [
          ...(reasons(model) ? [{ type: 'reasoning', id: `rs_${prefix}`, summary: [], encrypted_content }] : []),
          ...(text ? [{ type: 'message', id: `msg_${prefix}`, role: 'assistant', content: [said] }] : []),
          ...calls.map(({ name, input }, index) => ({
            type: 'function_call',
            id: `fc_${prefix}${index}`,
            call_id: prefix + index,
            name,
            arguments: asArguments(input),
          })),
        ],
        usage: { input_tokens: 10, output_tokens: 5 },
      }
    },
  },
  '/v1/messages': {
    fault({ messages }) {
      const parts = messages.flatMap(({ content }) => content)
      return unanswered(
        parts.flatMap(({ type, id }) => (type === 'tool_use' ? id : [])),
        parts.flatMap(({ tool_use_id }) => tool_use_id ?? []),
      )
    },
    write: ({ text, calls, finish }, prefix) => ({
      id: 'msg_1',
      type: 'message',
      role: 'assistant',
      content: [
        ...(text ? [{ type: 'text', text }] : []),
        ...(calls ?? []).map((call, index) => ({ type: 'tool_use', id: prefix + index, ...call })),
      ],
      stop_reason: { length: 'max_tokens', refusal: 'refusal' }[finish] ?? (calls ? 'tool_use' : 'end_turn'),
      usage: { input_tokens: 10, output_tokens: 5 },
    }),
  },
}
