import type { CallToolResult } from '@modelcontextprotocol/server'
import type { Approval, Notice, SessionHandle } from '#sdk'

/** Which part of a long reply is wanted. */
export interface Page {
  offset?: number
  first_image?: number
}

/** Why a reply comes before the end of the work. */
export interface Unfinished {
  approvals: Pick<Approval, 'id' | 'method' | 'target'>[]
  /** What the model should do next. */
  notices: Notice[]
}

/** A cell or a method call. It runs once, however many requests wait for it. */
export interface Operation {
  readonly id: string
  readonly session: SessionHandle
  /** Waits at most this long, and says whether the work has ended. */
  advance(seconds: number): Promise<boolean>
  waitsFor(approval: Approval): boolean
  /** One line on how it is going. */
  progress(): string
  reply(page: Page, unfinished?: Unfinished): CallToolResult | Promise<CallToolResult>
  stop(): Promise<unknown>
}

/** The arguments with which `get_cell` finds this work again. */
export function getCellHint({ id, session }: Pick<Operation, 'id' | 'session'>, page: Page = {}): string {
  return `get_cell ${JSON.stringify({ cell_id: id, session: session.id, ...page })}`
}
