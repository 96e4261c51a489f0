import { unescape as unescapeUrl } from 'node:querystring'
import { some } from '#lib/wording'
import { HostError } from '#sdk'
import { maxIds } from '../methods.ts'
import type { Connector } from './connector.ts'

const longestId = 500

/** An id as the caller gave it, and as the upstream knows it. */
export interface AskedId {
  given: string
  id: string
  /** If a version was given that `id` lacks. */
  versionedId?: string
}

/** Takes a list of ids, or text that holds one or many. Blanks are skipped, and anything else must be an id. */
export function readIds(connector: Connector, input: string | number | (string | number | null)[]): AskedId[] {
  const items = Array.isArray(input) ? input.map((item) => String(item ?? '')) : split(connector, String(input))
  const given = [...new Set(items.filter((item) => tidy(item) !== ''))]
  if (given.length > maxIds) throw new HostError('invalid_input', `That is over ${maxIds} ids. Fetch them in parts.`)

  const asked = given.map((text) => readId(connector, text))
  if (asked.every((each) => each !== undefined)) return asked
  const bad = given.filter((_, index) => !asked[index]).map((text) => JSON.stringify(text))
  throw new HostError(
    'invalid_input',
    `Not an id in ${connector.source}: ${some(bad)}. Its ids look like "${exampleId(connector)}". To look up a name, use science.search.`,
  )
}

export function exampleId({ probe }: Connector): string {
  return probe?.fetchId ?? probe?.id ?? ''
}

export function readId(connector: Connector, given: string): AskedId | undefined {
  const id = given.length <= longestId && connector.parseId?.(tidy(given))
  return id ? { given, id, versionedId: connector.versionedId?.(tidy(given)) } : undefined
}

/** A bare comma or space separates ids only where the whole is no id, since a DOI may hold commas. */
function split(connector: Connector, text: string): string[] {
  return text
    .split(/[\r\n\t]|[,;] |[,;](?=10\.\d|https?:|doi:)/i)
    .map((piece) => piece.trim())
    .flatMap((piece) => (readId(connector, piece) ? [piece] : piece.replaceAll(': ', ':').split(/[,;\s]+/)))
}

/** Removes what comes along when an id is copied from a page, a paper or a spreadsheet. */
function tidy(pasted: string): string {
  const text = pasted
    .slice(0, longestId)
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .replace(/^[\s"'“‘]+|[\s"'”’.,;]+$/g, '')
  if (!/^https?:\/\//i.test(text) || !URL.canParse(text)) {
    return text.replace(/^www\./i, '').replace(/(?<=^[a-z]+:?)\s+(?=[\d:])|(?<=:)\s+/gi, '')
  }
  const { host, pathname } = new URL(text)
  return `${host.replace(/^www\./, '')}${unescapeUrl(pathname).replace(/\/$/, '')}`
}
