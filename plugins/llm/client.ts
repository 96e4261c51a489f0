import type { LanguageModelV3Prompt, SharedV3Warning } from '@ai-sdk/provider'
import { Countdown } from '#lib/countdown'
import { clip } from '#lib/wording'
import { type Egress, HostError, type PluginContext, type Session } from '#sdk'
import { connect } from './connect.ts'
import type { Tool } from './contract.ts'
import type { Endpoint } from './endpoints.ts'
import type { Generate, Generated } from './formats/format.ts'
import type { Options } from './options.ts'
import { withRetries } from './retries.ts'
import type { Spending, TokenUsage } from './token-usage.ts'

export interface Question {
  session: Session
  endpoint: Endpoint
  prompt: LanguageModelV3Prompt
  tools?: Record<string, Tool>
  maxTokens: number
  temperature?: number
  signal: AbortSignal
  /** A call's own, through which the raw responses reach its tape. */
  egress?: Egress
}

export interface Reply extends Pick<Generated, 'content' | 'repeatWith'> {
  text: string
  isCutShort: boolean
  /** The settings that the model could not honour. */
  warnings: string[]
}

export type Ask = (question: Question) => Promise<Reply>

type Context = Pick<PluginContext<Options>, 'egress' | 'options' | 'secrets'>

const charsPerToken = 4

/**
 * Gets replies from models, within each session's budget. It calls the SDK's providers directly, since
 * `generateText` builds its schemas again for every request, which halves the pace of a batch.
 */
export function createClient(context: Context, tokens: TokenUsage): Ask {
  const models = new WeakMap<Endpoint, Promise<Generate>>()

  return async (question) => {
    const { session, endpoint } = question
    tokens.requireBudget(session)
    const model = models.get(endpoint) ?? connect(endpoint, { ...context, egress: question.egress ?? context.egress })
    models.set(endpoint, model)
    const result = await generate(await model, question, context.options)
    tokens.record(session, spendingOf(question, result))

    // A server may echo its key.
    const content = context.secrets.mask(session, result.content)
    const text = content.map((part) => (part.type === 'text' ? part.text : '')).join('')
    const { finishReason, repeatWith, warnings } = result
    const { unified, raw = '' } = finishReason
    if (unified === 'content-filter')
      throw new HostError('failed', `The model refused, or its provider withheld the answer. ${clip(text, 500)}`.trim())
    if (unified === 'error' || /error|abort/.test(raw))
      throw new HostError('upstream_error', 'The model server failed part way through its answer. Try again.')
    return { text, content, repeatWith, isCutShort: unified === 'length', warnings: warnings.map(describeWarning) }
  }
}

async function generate(
  model: Generate,
  { endpoint, prompt, tools, maxTokens, temperature, signal }: Question,
  { maxRetries, requestSeconds }: Options,
): Promise<Generated> {
  signal.throwIfAborted()
  const ending = new AbortController()
  const cancel = (): void => ending.abort(signal.reason)
  const deadline = new Countdown(requestSeconds, () =>
    ending.abort(
      new HostError('timeout', `The model did not answer within ${requestSeconds} s (options.llm.requestSeconds).`),
    ),
  )
  const request = {
    prompt,
    tools: tools && Object.entries(tools).map(([name, tool]) => ({ type: 'function' as const, name, ...tool })),
    maxOutputTokens: maxTokens,
    temperature,
    abortSignal: ending.signal,
  }
  signal.addEventListener('abort', cancel)
  try {
    return await withRetries(() => model(request), { endpoint, maxRetries, signal: ending.signal })
  } finally {
    signal.removeEventListener('abort', cancel)
    deadline.cancel()
  }
}

function describeWarning(warning: SharedV3Warning): string {
  return 'message' in warning ? warning.message : (warning.details ?? `${warning.feature} is not supported`)
}

/** A server that counts nothing must not make a budget endless. */
function spendingOf({ endpoint, prompt }: Question, { usage, content }: Generated): Spending {
  const estimate = (value: unknown): number => Math.ceil(JSON.stringify(value).length / charsPerToken)
  const counted = usage.inputTokens.total
  return {
    model: endpoint.model,
    input_tokens: counted || estimate(prompt),
    output_tokens: counted ? (usage.outputTokens.total ?? 0) : estimate(content),
    isEstimated: !counted,
  }
}
