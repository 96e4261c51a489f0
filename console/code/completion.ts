import type { CompletionContext, CompletionResult } from '@codemirror/autocomplete'
import { host } from '../api/host.ts'

/** The kernel's own completions, at a dot or when asked for. It starts no kernel, and waits for no cell. */
export async function complete(
  session: string,
  language: string,
  context: CompletionContext,
): Promise<CompletionResult | null> {
  if (!context.explicit && !context.matchBefore(language === 'r' ? /[\w)\]]\$$/ : /[a-z_)\]]\.$/i)) return null
  if (!(await host.session(session)).owner || (await host.call(session, 'kernel.status', {})).state !== 'idle')
    return null
  // Jupyter counts in code points.
  const code = context.state.doc.toString()
  const content = { code, cursor_pos: [...code.slice(0, context.pos)].length }
  const reply = await host.call(session, 'kernel.query', { type: 'complete_request', content, language })
  const { matches = [], cursor_start } = reply.content as { matches?: string[]; cursor_start: number }
  const from = [...code].slice(0, cursor_start).join('').length
  return { from, options: matches.map((label) => ({ label: String(label) })), validFor: /^[.$]?\w*$/ }
}
