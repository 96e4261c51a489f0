// Puts one entry into another program's settings, and leaves the rest of the text as it was.

import { isDeepStrictEqual } from 'node:util'
import { applyEdits, modify, type ParseError, parse as parseJsonc, printParseErrorCode } from 'jsonc-parser'
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml'
import type { Entry } from './clients.ts'

type Table = Record<string, unknown>

/** With these, a client would go on using an address in place of the command. */
const ofHttp = ['url', 'headers', 'http_headers', 'env_http_headers', 'bearer_token_env_var']

/** The comments right above a table are its own. */
const beforeTable = /(?<=\n)(?<!(?:^|\n)[ \t]*#.*\r?\n)(?=(?:[ \t]*#.*\r?\n)*[ \t]*\[)/

export function withJsonEntry(given: string, keys: string[], entry: Entry): string {
  const [mark, text] = [/^\uFEFF?/.exec(given)?.[0], given.replace(/^\uFEFF/, '')]
  const errors: ParseError[] = []
  const settings = parseJsonc(text, errors, { allowTrailingComma: true, allowEmptyContent: true })
  const [error] = errors
  if (error)
    throw new Error(`${printParseErrorCode(error.error)} in line ${text.slice(0, error.offset).split('\n').length}`)
  const indent = /^[ \t]+(?=")/m.exec(text)?.[0] ?? '  '
  const formattingOptions = { insertSpaces: indent[0] === ' ', tabSize: indent.length, eol: lineEndOf(text) }
  const base = settings === undefined ? `${text}{}${formattingOptions.eol}` : text
  return mark + applyEdits(base, modify(base, keys, merged(tableAt(settings, keys), entry), { formattingOptions }))
}

/** No library edits TOML in place, so the text is cut at its tables, and the outcome is checked. */
export function withTomlEntry(given: string, [servers = '', name = '']: string[], entry: Entry): string {
  const end = lineEndOf(given)
  const table = { [servers]: { [name]: merged(tableAt(settingsIn(given), [servers, name]), entry) } }
  const written = stringifyToml(table).trim().replaceAll('\n', end) + end
  const ours = new RegExp(String.raw`^\s*\[\s*"?${servers}"?\s*\.\s*["']?${name}["']?\s*[.\]]`)
  const parts = given.split(beforeTable).map((text) => {
    const comments = /^(?:[ \t]*#.*\r?\n)*/.exec(text)?.[0] ?? ''
    return ours.test(text.slice(comments.length)) ? { text: comments, isOurs: true } : { text, isOurs: false }
  })
  const first = parts.find(({ isOurs }) => isOurs)
  if (first) first.text += first === parts.at(-1) ? written : written + end
  else parts.push({ text: (given && (given.endsWith('\n') ? end : end + end)) + written, isOurs: true })

  const edited = parts.map(({ text }) => text).join('')
  const [before, after] = [given, edited].map((text) => {
    const settings = settingsIn(text)
    return structuredClone({ ...settings, [servers]: { ...tableAt(settings, [servers]), [name]: null } })
  })
  if (isDeepStrictEqual(before, after)) return edited
  throw new Error('its servers are written in a form that cannot be added to')
}

function settingsIn(toml: string): Table {
  return parseToml(toml.replace(/^\uFEFF/, ''))
}

/** What the user has added to an earlier entry stays. */
function merged(earlier: Table, entry: Entry): Table {
  const kept = Object.fromEntries(Object.entries(earlier).filter(([key]) => ![...ofHttp, 'type'].includes(key)))
  const env = entry.env && { env: { ...tableAt(earlier, ['env']), ...entry.env } }
  const names = entry.env_vars && { env_vars: [...new Set([...entry.env_vars, ...[earlier.env_vars ?? []].flat()])] }
  return { ...kept, ...entry, ...env, ...names }
}

function tableAt(settings: unknown, keys: string[]): Table {
  const found = keys.reduce((table, key) => (table as Table | undefined)?.[key], settings)
  return typeof found === 'object' && found !== null ? (found as Table) : {}
}

function lineEndOf(text: string): string {
  return text.includes('\r\n') ? '\r\n' : '\n'
}
