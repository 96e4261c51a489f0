import { APICallError } from '@ai-sdk/provider'
import { clip } from '#lib/wording'
import { HostError, messageOf } from '#sdk'
import type { Endpoint } from './endpoints.ts'

/** What the SDK threw, in the host's terms. `unavailable` means that no other request would fare better. */
export function toHostError(error: unknown, tries: number, { baseUrl, model, provider, setting }: Endpoint): HostError {
  if (error instanceof HostError) return error

  const server = `The model server at ${new URL(baseUrl).origin}`
  const after = tries > 1 ? `, after ${tries} tries` : ''
  // Cut between words, since half of an echoed key would not be masked.
  const reason = clip(reasonOf(error), 500).replace(/\S*…$|\.$/, '')
  const status = APICallError.isInstance(error) ? error.statusCode : 200
  if (status === undefined)
    return new HostError('unavailable', `${server} cannot be reached${after}: ${reason}. Check ${setting('baseUrl')}.`)
  if (status < 300) {
    return new HostError(
      'upstream_error',
      `${server} sent no answer in the ${provider} format: ${reason}. Check ${setting('baseUrl')} and ${setting('provider')}.`,
    )
  }

  const refusal = `${server} answered ${status}${after}: ${reason}.`
  if (status === 401 || status === 403) return new HostError('unavailable', `${refusal} Check ${setting('apiKey')}.`)
  if (status === 404) {
    return new HostError(
      'unavailable',
      `${refusal} Check that it has the model "${model}", and ${setting('baseUrl')}, which usually ends in /v1.`,
    )
  }
  if (status === 429) return new HostError('rate_limited', `${refusal} Wait, or send fewer requests at once.`)
  const remedy = provider !== 'openai' && reason.includes('/responses') ? ` Set ${setting('provider')} to openai.` : ''
  return new HostError('upstream_error', refusal + remedy)
}

/** The SDK reads one shape of error, and of Gemini's or Cerebras's gives only "Bad Request". */
function reasonOf(error: unknown): string {
  const isUnread = APICallError.isInstance(error) && !error.data && Number(error.statusCode) >= 400
  const body = isUnread && typeof error.responseBody === 'string' ? error.responseBody.trim() : ''
  return /^[[{]/.test(body) ? body.replace(/\s+/g, ' ') : messageOf(error)
}
