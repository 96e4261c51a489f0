import type { Implementation, PluginContext } from '#sdk'
import { answerAll, answerOne } from './answers.ts'
import type { Ask } from './client.ts'
import type { models } from './contract.ts'
import { startConversation } from './conversation.ts'
import { chooseEndpoint, currentModel } from './endpoints.ts'
import type { methods } from './methods.ts'
import type { Options } from './options.ts'
import { findPartial, journalOf } from './partials.ts'
import { TokenUsage } from './token-usage.ts'
import { Turns } from './turns.ts'

export function activate(context: PluginContext<Options>): Implementation<typeof methods, { models: typeof models }> {
  const { db, host, options } = context
  const tokens = new TokenUsage(db, options.sessionTokenBudget)
  // The SDK is slow to load, and a caller that only asks which model there is has no need of it.
  let client: Promise<Ask> | undefined
  const ask: Ask = async (question) => {
    client ??= import('./client.ts').then(({ createClient }) => createClient(context, tokens))
    return (await client)(question)
  }
  const turns = new Turns(host, ask)

  return {
    models: {
      current: () => currentModel(options),
      check: (choice) => void chooseEndpoint(options, choice),
      converse: (caller, { provider, model, system, ...setup }) =>
        startConversation(system, (prompt, news) => {
          const endpoint = chooseEndpoint(options, { provider, model })
          return turns.take(caller, { ...setup, endpoint, prompt }, news)
        }),
    },

    llm({ request, max_tokens, temperature, max_concurrency = options.maxConcurrency }, call) {
      const turn = turns.answer(call)
      if (turn) return turn
      const asking = {
        ask,
        call,
        egress: call.track && call.egress,
        endpoint: chooseEndpoint(options),
        maxTokens: max_tokens,
        temperature,
      }
      if (!Array.isArray(request)) return answerOne(request, asking)
      return answerAll(request, asking, {
        concurrency: Math.min(max_concurrency, options.maxConcurrency),
        journal: journalOf(context, call),
      })
    },

    partial: ({ batch_id }, call) => findPartial(db, call, batch_id),

    usage: (_, { session }) => tokens.usage(session),

    currentModel: () => chooseEndpoint(options).model,

    listModels: () => [
      { id: chooseEndpoint(options).model, context_window: options.contextWindow ?? null, default: true },
    ],
  }
}
