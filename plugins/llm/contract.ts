import { type Caller, defineService } from '#sdk'

/** What is left out is the configured one. */
export interface ModelChoice {
  provider?: string
  model?: string
}

export interface Tool {
  description: string
  /** A JSON Schema, which is shown to the model and not enforced. */
  inputSchema: object
}

export interface ToolCall {
  id: string
  /** It may name no tool that was offered. */
  name: string
  /** Whatever the model sent: the raw text, if that was no JSON object. */
  input: unknown
}

export interface Turn {
  text: string
  toolCalls: ToolCall[]
  /** The model ran out of tokens, so its last tool call may be incomplete. */
  isCutShort: boolean
}

export interface ConversationSetup extends ModelChoice {
  system: string
  tools: Record<string, Tool>
  /** For each turn. */
  maxTokens: number
}

/** An exchange with a model that can call tools. It holds the messages so far. */
export interface Conversation {
  say(text: string): void
  /** Each tool call of a turn needs an answer before anything else is said. */
  answer(call: ToolCall, result: { text: string; isError: boolean }): void
  /** Throws `HostError`. The tokens count against the session's budget. */
  nextTurn(): Promise<Turn>
}

export interface Models {
  /** The configured model's id, or null if there is none. */
  current(): string | null
  /** Throws, naming the settings, unless the choice leads to a model. It sends nothing. */
  check(choice: ModelChoice): void
  /** Each turn is a call of `llm` by this caller, whose signal cancels it. */
  converse(caller: Caller, setup: ConversationSetup): Conversation
}

export const models = defineService<Models>('llm.models')
