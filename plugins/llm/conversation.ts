import type { LanguageModelV3Message, LanguageModelV3Prompt } from '@ai-sdk/provider'
import type { Reply } from './client.ts'
import type { Conversation } from './contract.ts'

type Part = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'][number]

export function startConversation(
  system: string,
  ask: (prompt: LanguageModelV3Prompt, news: string) => Promise<Reply>,
): Conversation {
  const prompt: LanguageModelV3Prompt = [{ role: 'system', content: system }]
  const news: string[] = []
  return {
    say(text) {
      news.push(text)
      prompt.push({ role: 'user', content: [{ type: 'text', text }] })
    },

    answer({ id, name }, { text, isError }) {
      news.push(`${name}: ${text}`)
      const output = { type: isError ? 'error-text' : 'text', value: text } as const
      prompt.push({ role: 'tool', content: [{ type: 'tool-result', toolCallId: id, toolName: name, output }] })
    },

    async nextTurn() {
      const { text, content, repeatWith, isCutShort } = await ask(prompt, news.splice(0).join('\n\n'))
      const repeated = content.flatMap(asRepeated)
      if (repeated.some(({ type }) => type !== 'reasoning'))
        prompt.push({ role: 'assistant', content: repeated, providerOptions: repeatWith })
      const toolCalls = content
        .filter((part) => part.type === 'tool-call')
        .map(({ toolCallId, toolName, input }) => ({ id: toolCallId, name: toolName, input: asObject(input) ?? input }))
      return { text, toolCalls, isCutShort }
    },
  }
}

/** Servers refuse a conversation that holds blank text, or arguments that are no object, even if they wrote them. */
function asRepeated(part: Reply['content'][number]): Part[] {
  const providerOptions = part.providerMetadata
  if (part.type === 'tool-call') {
    const { type, toolCallId, toolName, input } = part
    return [{ type, toolCallId, toolName, input: asObject(input) ?? {}, providerOptions }]
  }
  const isKept = part.type === 'reasoning' || (part.type === 'text' && part.text.trim() !== '')
  return isKept ? [{ type: part.type, text: part.text, providerOptions }] : []
}

function asObject(json: string): object | null {
  try {
    const value = JSON.parse(json)
    return typeof value === 'object' && !Array.isArray(value) ? value : null
  } catch {
    return null
  }
}
