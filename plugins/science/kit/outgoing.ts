import { stringifyJson } from '#lib/json'
import { HostError } from '#sdk'
import type { Endpoint, RequestParts } from './connector.ts'

const longestPoliteUrl = 2000

/** A request as provenance shows it. Keys are added later, by the transport. */
export interface Outgoing {
  /** The endpoint's or the download's name in the manifest. */
  name: string
  url: URL
  headers: Record<string, string>
  /** With a body, it is a POST. */
  body?: string
}

export function buildRequest(
  name: string,
  { url: template, headers = {}, acceptsForm }: Pick<Endpoint, 'url' | 'headers' | 'acceptsForm'>,
  { url: given, path = {}, query = {}, form, json, text }: RequestParts,
): Outgoing {
  const url = new URL(given ?? template.replace(/\{(\w+)\}/g, (_, placeholder) => pathSegment(path[placeholder])))
  const search = [url.search.slice(1), encode(query)].filter(Boolean).join('&')
  const post = (type: string, body: string): Outgoing => ({
    name,
    url,
    headers: { 'content-type': type, ...headers },
    body,
  })
  if (acceptsForm && search.length > longestPoliteUrl) return post('application/x-www-form-urlencoded', encode(query))
  url.search = search
  if (json !== undefined) return post('application/json', stringifyJson(json))
  if (text !== undefined) return post('text/plain', text)
  return form ? post('application/x-www-form-urlencoded', encode(form)) : { name, url, headers }
}

export function pathSegment(value = ''): string {
  // A URL has no way to escape these: they would climb to another endpoint.
  if (/^\.{0,2}$/.test(value))
    throw new HostError('invalid_input', `"${value}" is not something that can be looked up.`)
  return encodeURIComponent(value.replace(/\p{Surrogate}/gu, '\ufffd')).replaceAll('%3A', ':')
}

/** Commas, colons and slashes are legal in a query, and leaving them bare keeps long lists of ids short. */
export function encode(parameters: NonNullable<RequestParts['query']>): string {
  const given = Object.entries(parameters).filter(([, value]) => value !== undefined)
  const pairs = given.map(([name, value]): [string, string] => [name, String(value)])
  return String(new URLSearchParams(pairs)).replace(/%(2C|3A|2F)/g, decodeURIComponent)
}
