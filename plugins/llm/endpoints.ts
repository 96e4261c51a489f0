import { clip } from '#lib/wording'
import { type Finding, HostError, messageOf } from '#sdk'
import type { ModelChoice } from './contract.ts'
import type { Options, Provider } from './options.ts'

/** A provider with nothing missing. */
export interface Endpoint extends Provider {
  baseUrl: string
  model: string
  /** Names one of its settings, for an error's remedy. */
  setting(key: keyof typeof variables): string
}

export const variables = {
  provider: 'LABHOST_LLM_PROVIDER',
  baseUrl: 'LABHOST_LLM_BASE_URL',
  model: 'LABHOST_LLM_MODEL',
  apiKey: 'LABHOST_LLM_API_KEY',
}

/** A caller chooses among the operator's servers by name, and so can never send a key elsewhere. */
export function chooseEndpoint(options: Options, choice: ModelChoice = {}): Endpoint {
  const other = Object.entries(options.otherProviders).find(([name]) => name === choice.provider)
  if (!other && choice.provider !== undefined && choice.provider !== options.provider) {
    const known = [...new Set([options.provider, ...Object.keys(options.otherProviders)])].join(', ')
    throw new HostError(
      'invalid_input',
      `There is no provider "${clip(choice.provider, 100)}". The configured ones are: ${known}. An operator adds more in options.llm.otherProviders.`,
    )
  }
  const provider = other?.[1] ?? options
  const setting: Endpoint['setting'] = (key) =>
    other ? `options.llm.otherProviders.${other[0]}.${key}` : `${variables[key]} (options.llm.${key})`
  const baseUrl = baseUrlOf(provider)
  const model = choice.model ?? provider.model
  if (baseUrl && model) return { ...provider, provider: formatAt(baseUrl, provider), baseUrl, model, setting }

  const missing = [model ? [] : setting('model'), baseUrl ? [] : setting('baseUrl')].flat().join(' and ')
  throw new HostError(
    'unavailable',
    `No model is configured. Set ${missing}, and ${setting('apiKey')} if the server needs a key. ${setting('provider')} is openai-compatible, openai or anthropic.`,
  )
}

export function currentModel(options: Options): string | null {
  return (baseUrlOf(options) && options.model) ?? null
}

export function configuredUrls(options: Options): string[] {
  return [options, ...Object.values(options.otherProviders)].flatMap((provider) => baseUrlOf(provider) ?? [])
}

/** It sends nothing, since a request may cost money. */
export function diagnose(options: Options): Finding[] {
  const subject = 'model'
  if (!options.model && !baseUrlOf(options))
    return [{ status: 'ok', subject, message: `None is configured. ${variables.model} names one.` }]
  try {
    const { model, baseUrl } = chooseEndpoint(options)
    return [{ status: 'ok', subject, message: `${model} at ${new URL(baseUrl).origin}, which was not contacted.` }]
  } catch (error) {
    return [{ status: 'warning', subject, message: messageOf(error) }]
  }
}

/** OpenAI still serves chat completions, but refuses its newest models tools there. */
function formatAt(baseUrl: string, { provider }: Provider): Provider['provider'] {
  const isOpenAi = /(^|\.)api\.openai\.com$/.test(new URL(baseUrl).hostname)
  return isOpenAi && provider === 'openai-compatible' ? 'openai' : provider
}

function baseUrlOf({ provider, baseUrl }: Provider): string | undefined {
  if (provider === 'openai') return baseUrl ?? 'https://api.openai.com/v1'
  if (provider !== 'anthropic') return baseUrl
  // Anthropic's own clients take the URL without its version, and others take it with.
  return `${(baseUrl ?? 'https://api.anthropic.com').replace(/(\/v1)?\/?$/, '')}/v1`
}
