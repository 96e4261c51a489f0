import { createAnthropic } from '@ai-sdk/anthropic'
import type { Format } from './format.ts'

/** Anthropic's Messages API. */
export const messages: Format = ({ model: id }, connection) => {
  const model = createAnthropic(connection)(id)
  return (request) => model.doGenerate(request)
}
