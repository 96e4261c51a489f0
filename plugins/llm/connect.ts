import type { EgressRequest, PluginContext } from '#sdk'
import type { Endpoint } from './endpoints.ts'
import type { Format, Generate } from './formats/format.ts'

/** Each SDK is slow to load, so only the one in use is. */
const formats: Record<Endpoint['provider'], () => Promise<Format>> = {
  'openai-compatible': async () => (await import('./formats/chat-completions.ts')).chatCompletions,
  openai: async () => (await import('./formats/responses.ts')).responses,
  anthropic: async () => (await import('./formats/messages.ts')).messages,
}

/** A model whose requests go through the guarded client. */
export async function connect(
  endpoint: Endpoint,
  { egress, secrets }: Pick<PluginContext, 'egress' | 'secrets'>,
): Promise<Generate> {
  const { provider, baseUrl, apiKey = '', extraBody } = endpoint
  const send = (url: string, request: EgressRequest & { body: string }): unknown =>
    egress.fetch(url, extraBody ? { ...request, body: withFields(request.body, extraBody) } : request)
  const format = await formats[provider]()
  // The key is never undefined, for then the SDK would send whatever key it finds in the environment.
  return format(endpoint, { baseURL: baseUrl, apiKey: secrets.resolve(apiKey), fetch: send as typeof fetch })
}

function withFields(body: string, extra: Record<string, unknown>): string {
  const fields = Object.entries(extra).map(([name, value]) => [name, value ?? undefined])
  return JSON.stringify({ ...JSON.parse(body), ...Object.fromEntries(fields) })
}
