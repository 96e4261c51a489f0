import type { Conversation, Turn } from 'labhost/plugins/llm/contract'
import { clip } from '#lib/wording'
import { type Caller, type HostAccess, messageOf } from '#sdk'
import { type Context, runtimeOf } from '../needs.ts'
import type { Agent, Ending } from './agent.ts'
import { systemPrompt } from './prompt.ts'
import { type ToolResult, toolsOf, useTool } from './tools.ts'

/** Turns in a row with no valid tool call, after which a model is taken to be stuck. */
const maxWastedTurns = 3
const maxCallsPerTurn = 8
const quotedChars = 500

/** One agent's turns, from its brief to its ending. */
export class Loop {
  readonly #agent: Agent
  readonly #context: Context
  /** A root frame may have finished other tasks before this one. */
  #earlierSubmission: string | undefined
  #lastProblem: string | undefined

  constructor(agent: Agent, context: Context) {
    this.#agent = agent
    this.#context = context
  }

  /** Never rejects: a failure is an ending. */
  async run(): Promise<Ending> {
    const { signal } = this.#agent
    const ending = await this.#takeTurns().catch(
      (error): Ending => ({ stop_reason: 'host_error', detail: messageOf(error) }),
    )
    return signal.aborted && ending.stop_reason !== 'submitted'
      ? { stop_reason: 'stopped', detail: String(signal.reason) }
      : ending
  }

  async #takeTurns(): Promise<Ending> {
    const agent = this.#agent
    const { brief, inbox, signal } = agent
    const conversation = await this.#begin()

    for (let wasted = 0; agent.steps < brief.maxSteps; ) {
      signal.throwIfAborted()
      for (const message of inbox.splice(0)) conversation.say(`A message from the agent that sent you: ${message}`)
      if (agent.steps > 0 && agent.steps === brief.maxSteps - 1)
        conversation.say('This is your last turn. Submit what you have, with the task_status that is true of it.')

      let turn: Turn
      try {
        turn = await conversation.nextTurn()
      } catch (error) {
        return { stop_reason: 'model_error', detail: messageOf(error) }
      }
      agent.steps++
      this.#announce(turn)

      const wasValid = await this.#act(turn, conversation)
      if (this.#hasSubmitted()) return { stop_reason: 'submitted', detail: null }
      wasted = wasValid ? 0 : wasted + 1
      if (wasted === maxWastedTurns) {
        const stop_reason = turn.toolCalls.length > 0 ? 'invalid_tool_calls' : 'no_submission'
        return this.#failure(stop_reason, `It made no valid tool call in ${maxWastedTurns} turns.`)
      }
    }
    return this.#failure('max_steps', `It had no accepted submission after its ${brief.maxSteps} turn(s).`)
  }

  async #begin(): Promise<Conversation> {
    const [agent, context] = [this.#agent, this.#context]
    const { models, completion } = runtimeOf(context)
    agent.signal.throwIfAborted()
    this.#earlierSubmission = completion.standing(agent.caller).submission?.submission_id
    completion.requireSchema(agent.caller, agent.brief.outputSchema)
    const conversation = models.converse(callerOfTurns(agent, context.host), {
      ...agent.brief.choice,
      system: await systemPrompt(agent, context),
      tools: toolsOf(agent, context),
      maxTokens: context.options.turnTokens,
    })
    conversation.say(agent.brief.opening)
    return conversation
  }

  /** Carries out the turn's tool calls. False if it held none that was valid. */
  async #act({ text, toolCalls, isCutShort }: Turn, conversation: Conversation): Promise<boolean> {
    if (toolCalls.length === 0) {
      this.#lastProblem = `It only said: "${text}"${isCutShort ? ', and ran out of tokens.' : ''}`
      conversation.say('Text alone finishes nothing. Call run_cell to work, or submit_output to finish.')
      return false
    }
    const results: ToolResult[] = []
    for (const [index, call] of toolCalls.entries()) {
      // The later calls were written before the model knew of the failure, and one may claim success.
      const isSkipped = index >= maxCallsPerTurn || results.some(({ status }) => status !== 'ok')
      if (isSkipped) {
        conversation.answer(call, { text: 'Not run: an earlier call failed, or there were too many.', isError: true })
        continue
      }
      const result: ToolResult = isCutShort
        ? { status: 'invalid', text: 'Not run: the reply ran out of tokens, so it may be incomplete. Write less.' }
        : await useTool(call, this.#agent, this.#context)
      if (this.#hasSubmitted()) return true
      if (result.status !== 'ok') this.#reportProblem(call.name, result.text)
      conversation.answer(call, { text: result.text, isError: result.status !== 'ok' })
      results.push(result)
    }
    return results.some(({ status }) => status !== 'invalid')
  }

  #hasSubmitted(): boolean {
    // A cell that was stopped part way has not had its submission checked at its end.
    this.#agent.signal.throwIfAborted()
    const { submission } = runtimeOf(this.#context).completion.standing(this.#agent.caller)
    return submission !== null && submission.submission_id !== this.#earlierSubmission
  }

  #failure(stop_reason: Ending['stop_reason'], summary: string): Ending {
    const last = this.#lastProblem === undefined ? '' : ` The last problem: ${clip(this.#lastProblem, quotedChars)}`
    return { stop_reason, detail: summary + last }
  }

  #announce({ text, toolCalls }: Turn): void {
    this.#emit('agent_step', { text, tool_calls: toolCalls.map(({ name, input }) => ({ name, input })) })
  }

  #reportProblem(tool: string, message: string): void {
    this.#lastProblem = message
    this.#emit('agent_tool_failed', { tool, message })
  }

  #emit(type: string, data: object): void {
    const { session, frame, steps } = this.#agent
    this.#context.host.emit(session, type, { frame_id: frame.id, step: steps, ...data })
  }
}

/**
 * A child's own policy says what its cells may call. Its turns are taken for the agents above it, so the nearest
 * of those that is denied `llm`, or must ask for it, makes them. The rules hold whoever does.
 */
function callerOfTurns({ caller, frame }: Agent, host: HostAccess): Caller {
  for (let frameId = frame.parentId; frameId !== null; ) {
    const { policy, parentId } = host.frame({ ...caller, frameId })
    if (policy.permissions.llm) return { ...caller, frameId }
    frameId = parentId
  }
  return { ...caller, asHost: true }
}
