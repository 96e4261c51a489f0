import { HostError } from '#sdk'
import type { Endpoint, RequestParts } from '../kit/connector.ts'
import { pathSegment } from '../kit/outgoing.ts'
import { Answer, type Scope } from './answer.ts'
import { Evaluator } from './expression.ts'
import type { Manifest, Request } from './schema.ts'
import { fillJson, fillText } from './templates.ts'

const maxRequestChars = 8_000_000

export function endpointOf({ base }: Pick<Manifest, 'base'>, request: Request): Endpoint {
  const { format = 'json', headers, none, unknown, throttled, graphql } = request
  const { refused = graphql && 'errors[0].message' } = request
  return {
    url: addressOf(base, request.url),
    format: format === 'json' || format === 'xml' ? format : 'text',
    // Its mapping says what it relies on.
    required: [],
    headers,
    meansNone: (reply) => [none, unknown].some((condition) => new Answer(reply, request).meets(condition)),
    meansThrottled: (reply) => new Answer(reply, request).meets(throttled),
    rejection: (reply) => new Answer(reply, request).says(refused),
  }
}

export function addressOf(base: string, url: string): string {
  return url.startsWith('https://') ? url : base + url
}

export function partsOf({ base }: Pick<Manifest, 'base'>, request: Request, scope: Scope): RequestParts {
  const evaluator = new Evaluator(scope)
  const { url, query, form, text, graphql, variables } = request
  const parameters = (given: Request['query']): RequestParts['query'] =>
    given &&
    Object.fromEntries(Object.entries(given).map(([name, value]) => [name, fillText(String(value), evaluator)]))
  const parts = {
    url: fillAddress(addressOf(base, url), evaluator),
    query: parameters(query),
    form: parameters(form),
    text: text && fillText(text, evaluator, (items) => items.join('\n')),
    json: graphql
      ? { query: graphql, variables: fillJson(variables ?? {}, evaluator) }
      : fillJson(request.json, evaluator),
  }
  if (evaluator.sizeOf(parts) > maxRequestChars)
    throw new HostError('too_large', 'The request would be over 8 MB. Ask for less at once.')
  return parts
}

/** Values are escaped, so none can lead to another path or host. */
export function fillAddress(template: string, evaluator: Evaluator): string {
  const address = fillText(template, evaluator, (items) => items.map(pathSegment).join('/'))
  if (address === undefined) throw new Error(`a part of ${template} has no value`)
  return address
}
