import { createOpenAICompatible } from '@ai-sdk/openai-compatible'
import type { JSONObject } from '@ai-sdk/provider'
import type { Format } from './format.ts'

/** Where servers put a model's reasoning, or its signature. Many demand their own field back, and refuse the others. */
const reasoningFields = ['reasoning', 'reasoning_content', 'reasoning_details', 'thinking_blocks', 'extra_content']

export const chatCompletions: Format = ({ model: id, openAiReasoning }, connection) => {
  const model = createOpenAICompatible({
    ...connection,
    // The SDK files the signature of Gemini's tool calls under this name, and sends it back only from "google".
    name: 'google',
    transformRequestBody: openAiReasoning ? forReasoningModel : undefined,
  })(id)

  return async (request) => {
    const result = await model.doGenerate(request)
    const body = result.response?.body as { choices: [{ message: JSONObject }] }
    // A field that is undefined here is left out, even the `reasoning_content` that the SDK would add.
    const reasoning = reasoningFields.map((field) => [field, body.choices[0].message[field] ?? undefined])
    return { ...result, repeatWith: { openaiCompatible: Object.fromEntries(reasoning) } }
  }
}

function forReasoningModel({ max_tokens, temperature: _, ...body }: Record<string, unknown>): Record<string, unknown> {
  return { ...body, max_completion_tokens: max_tokens }
}
