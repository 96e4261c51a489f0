import type { CallToolResult } from '@modelcontextprotocol/server'
import { stringifyJson } from '#lib/json'
import { clip } from '#lib/wording'
import type { Failure, Notice } from '#sdk'
import { leading, limits } from './limits.ts'

/** A client written in JavaScript would round a large integer in the structured form, so there it is a string. */
export function structured(content: Record<string, unknown>): CallToolResult {
  const digits = JSON.stringify(content, (_, item) => (typeof item === 'bigint' ? String(item) : item))
  return { content: [{ type: 'text', text: stringifyJson(content) }], structuredContent: JSON.parse(digits) }
}

export function failure({ code, message }: Failure): CallToolResult {
  return { ...structured({ error: { code, message: inToolTerms(message) } }), isError: true }
}

const toolFor: Record<string, string> = { execute: 'run_cell', result: 'get_cell', interrupt: 'interrupt' }
const advice = /\b(with|[Uu]se|[Cc]all) kernel\.(execute|result|interrupt)\b/g

/** The host's advice names methods and commands that an agent has as tools. */
export function inToolTerms(message: string): string {
  return message
    .replace(advice, (_, verb: string, method: string) => `${verb} the tool ${toolFor[method]}`)
    .replace('"labhost methods" or GET /v1/methods', 'the tool search_capabilities')
}

/** As many notices as a reply has room for, and where the rest are. */
export function fitNotices(all: Notice[], howToRead: string): Notice[] {
  const reworded = all.map(({ kind, message }) => ({ kind, message: clip(inToolTerms(message), 1200) }))
  const kept = leading(reworded, limits.noticeBytes)
  const more = { kind: 'notices_left_out', message: `There are ${all.length - kept.length} more notices: ${howToRead}` }
  return kept.length < all.length ? [...kept, more] : kept
}
