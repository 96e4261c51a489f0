import type { CallToolResult } from '@modelcontextprotocol/server'
import { stringifyJson } from '#lib/json'
import type { Failure } from '#sdk'
import { inToolTerms } from './notices.ts'

/** A client written in JavaScript would round a large integer in the structured form, so there it is a string. */
export function structured(content: Record<string, unknown>): CallToolResult {
  const digits = JSON.stringify(content, (_, item) => (typeof item === 'bigint' ? String(item) : item))
  return { content: [{ type: 'text', text: stringifyJson(content) }], structuredContent: JSON.parse(digits) }
}

export function failure({ code, message }: Failure): CallToolResult {
  return { ...structured({ error: { code, message: inToolTerms(message) } }), isError: true }
}
