import type { Answer, Answered, Approval } from './approval.ts'
import type { Notice } from './call.ts'
import type { MethodDescription } from './method.ts'
import type { Rule } from './rule.ts'
import type { SessionRequest, SessionSummary } from './session.ts'

export interface HostEvent {
  /** Grows with each event. Pass the last one seen as `after` to resume. */
  id: number
  type: string
  data: Record<string, unknown>
}

export interface CallOptions {
  signal?: AbortSignal
  /** Hears the call's notices, such as that its result was cut short. */
  onNotice?: (notice: Notice) => void
}

export interface AttachOptions {
  /** Abort it when the conversation is over. */
  signal: AbortSignal
  /** The connection to a remote host has dropped, which ended the attachment. */
  onLost?: () => void
}

/** A session that is open for work. */
export interface SessionHandle {
  readonly id: string
  /** Default: the session's root frame. */
  readonly frameId?: string
  /** Returns the method's result, or throws `HostError`. */
  call<Result = unknown>(method: string, input?: object, options?: CallOptions): Promise<Result>
  /** The stored events that come after `after`, then new ones, until the signal aborts. */
  events(options?: { after?: number; signal?: AbortSignal }): AsyncIterable<HostEvent>
}

/** What a host in this process and a client of a remote one have in common. */
export interface Connection {
  openSession(request?: SessionRequest): Promise<SessionHandle>
  resumeSession(idOrName: string): Promise<SessionHandle>
  /** Ties what is allowed for the session to this program: it ends when the signal aborts, or either side dies. */
  attach(idOrName: string, options: AttachOptions): Promise<void>
  listSessions(): Promise<SessionSummary[]>
  deleteSession(idOrName: string): Promise<void>
  listMethods(): Promise<MethodDescription[]>
  /** The pending ones, oldest first. */
  listApprovals(): Promise<Approval[]>
  answerApproval(id: string, answer: Answer): Promise<Answered>
  listRules(): Promise<Rule[]>
  removeRule(id: string): Promise<void>
  /** A code that signs one browser in to this host's console, as this operator. Show it to nobody else. */
  createSignInCode(): Promise<{ code: string; expires_at: number }>
}
