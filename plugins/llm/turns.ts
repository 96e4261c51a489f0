import { type Call, type Caller, type HostAccess, HostError, unwrap } from '#sdk'
import type { Ask, Question, Reply } from './client.ts'
import { methods } from './methods.ts'

type TurnQuestion = Omit<Question, 'session' | 'signal' | 'egress'>

/**
 * Sends each turn of a conversation through the dispatcher as a call of `llm`, so that the rules, approvals,
 * audit and tape hold for it as for any other. No input can carry tools, so the turn travels as the caller's `via`.
 */
export class Turns {
  readonly #host: HostAccess
  readonly #ask: Ask
  readonly #underWay = new WeakMap<object, { question: TurnQuestion; reply?: Reply }>()

  constructor(host: HostAccess, ask: Ask) {
    this.#host = host
    this.#ask = ask
  }

  /** `news` is what the model has not yet read, and stands for the request before whoever approves or audits it. */
  async take(caller: Caller, question: TurnQuestion, news: string): Promise<Reply> {
    const via = {}
    this.#underWay.set(via, { question })
    const input = { request: news, max_tokens: question.maxTokens }
    unwrap(await this.#host.dispatch({ ...caller, via }, methods.llm.name, input))
    const reply = this.#underWay.get(via)?.reply
    if (!reply) throw new HostError('unavailable', 'An agent cannot take a turn in a replay.')
    return reply
  }

  /** Undefined if the call is no turn. */
  answer(call: Call): Promise<string> | undefined {
    const { caller, session, signal, track } = call
    const turn = caller.via && this.#underWay.get(caller.via)
    if (!turn) return undefined
    call.attest({ agent_turn: true, model: turn.question.endpoint.model })
    return this.#ask({ ...turn.question, session, signal, egress: track && call.egress }).then((reply) => {
      turn.reply = reply
      return reply.text
    })
  }
}
