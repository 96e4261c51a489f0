import { setMaxListeners } from 'node:events'
import { type Call, HostError } from '#sdk'
import { Batch, type Journal, listIndexes } from './batch.ts'
import type { Ask, Question, Reply } from './client.ts'
import type { Request } from './methods.ts'

/** What all the requests of one `llm` call share. */
interface Asking extends Pick<Question, 'endpoint' | 'egress' | 'maxTokens' | 'temperature'> {
  ask: Ask
  call: Call
}

export async function answerOne(request: Request, asking: Asking): Promise<string> {
  const { text, isCutShort, warnings } = await answer(request, asking)
  tellWarnings(warnings, asking)
  if (isCutShort) tellCutShort('the answer', asking)
  return text
}

export async function answerAll(
  requests: Request[],
  asking: Asking,
  { concurrency, journal }: { concurrency: number; journal: Journal },
): Promise<string[]> {
  const { signal } = asking.call
  setMaxListeners(0, signal)
  const batch = new Batch(requests, journal)
  const warnings = new Set<string>()
  const answerItem = async (request: Request): Promise<Reply> => {
    const reply = await answer(request, asking)
    for (const warning of reply.warnings) warnings.add(warning)
    return reply
  }
  const outcome = await batch.run(answerItem, concurrency, signal)
  tellWarnings(warnings, asking)
  if (outcome.cut_short.length > 0)
    tellCutShort(`${outcome.cut_short.length} of the answers, at ${listIndexes(outcome.cut_short)}`, asking)
  if (outcome.answers.every((text) => text !== null)) return outcome.answers
  throw signal.reason ?? batch.error()
}

async function answer(request: Request, { ask, call, ...sampling }: Asking): Promise<Reply> {
  const reply = await ask({ ...sampling, session: call.session, signal: call.signal, prompt: promptOf(request) })
  if (reply.text.trim()) return reply
  throw reply.isCutShort
    ? new HostError('failed', `The model used all ${sampling.maxTokens} tokens before it answered. Raise max_tokens.`)
    : new HostError('upstream_error', 'The model gave an empty answer. Try again, or reword the prompt.')
}

function promptOf(request: Request): Question['prompt'] {
  const { prompt, messages } = typeof request === 'string' ? { prompt: request, messages: null } : request
  return (messages ?? [{ role: 'user', content: prompt ?? '' }]).map(({ role, content }) => ({
    role: role === 'user' ? 'user' : 'assistant',
    content: [{ type: 'text', text: content }],
  }))
}

function tellCutShort(subject: string, { call, maxTokens }: Asking): void {
  call.notice(
    'answer_cut_short',
    `Cut short, by max_tokens=${maxTokens} or by the model's context window, and so not complete: ${subject}.`,
  )
}

function tellWarnings(warnings: Iterable<string>, { call }: Asking): void {
  for (const warning of warnings) call.notice('model_warning', warning)
}
