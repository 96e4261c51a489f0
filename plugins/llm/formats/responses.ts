import { createOpenAI } from '@ai-sdk/openai'
import { z } from '#sdk'
import type { Format } from './format.ts'

const fewestTokens = 16
const Body = z.object({ status: z.string().default('completed') })

/** OpenAI's Responses API, the only one where its newest models can both reason and call tools. */
export const responses: Format = ({ model: id, openAiReasoning }, connection) => {
  const model = createOpenAI(connection).responses(id)
  // Unless told otherwise, OpenAI stores each exchange. The reasoning travels encrypted in the conversation instead.
  const providerOptions = { openai: { store: false, ...(openAiReasoning && { forceReasoning: true }) } }

  return async ({ tools, maxOutputTokens = fewestTokens, ...request }) => {
    const result = await model.doGenerate({
      ...request,
      providerOptions,
      // Strict is the default here, and would make every optional argument required.
      tools: tools?.map((tool) => ({ ...tool, strict: false })),
      maxOutputTokens: Math.max(maxOutputTokens, fewestTokens),
    })
    if (maxOutputTokens < fewestTokens) {
      result.warnings.push({ type: 'other', message: `max_tokens was raised to ${fewestTokens}, OpenAI's least.` })
    }
    // The SDK takes a response that stopped for any reason that it does not know for a finished one.
    const { status } = Body.parse(result.response?.body)
    const isExplained = status === 'completed' || ['length', 'content-filter'].includes(result.finishReason.unified)
    return isExplained ? result : { ...result, finishReason: { unified: 'error', raw: status } }
  }
}
