// Puts one entry into another program's settings, and leaves the rest of the text as it was.

import { isDeepStrictEqual } from 'node:util'
import { applyEdits, modify, type ParseError, parse as parseJsonc, printParseErrorCode } from 'jsonc-parser'
import { parse as parseToml, stringify as stringifyToml } from 'smol-toml'
import type { Entry } from './clients.ts'

type Table = Record<string, unknown>

/** With these, a client would go on using an address in place of the command. */
const ofHttp = ['url', 'headers', 'http_headers', 'env_http_headers', 'bearer_token_env_var']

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

export function withTomlEntry(given: string, keys: string[], entry: Entry): string {
  const before = parseToml(given.replace(/^\uFEFF/, ''))
  const wanted = merged(tableAt(before, keys), entry)
  const header = new RegExp(`^\\s*\\[\\s*${keys.map((key) => `["']?${key}["']?`).join('\\s*\\.\\s*')}\\s*[.\\]]`)
  const ours = stringifyToml(keys.reduceRight<Table>((inner, key) => ({ [key]: inner }), wanted))
  const end = lineEndOf(given)
  // The comments above a table are its own.
  const parts = given.split(/(?<=^|\n)(?<!#.*\r?\n)(?=(?:[ \t]*#.*\r?\n)*[ \t]*\[)/)
  const rest = parts.map((part) =>
    header.test(part.replace(/^(\s*#.*\r?\n)*/, '')) ? (/^(\s*#.*\r?\n)*/.exec(part)?.[0] ?? '') : undefined,
  )
  const first = rest.findIndex((comments) => comments !== undefined)
  const written = ours.trim().replaceAll('\n', end) + end
  const text =
    first < 0
      ? `${given}${/(^|\n)$/.test(given) ? '' : end}${given ? end : ''}${written}`
      : parts
          .map((part, index) =>
            index === first ? `${rest[index]}${written}${index < parts.length - 1 ? end : ''}` : (rest[index] ?? part),
          )
          .join('')
  const after = parseToml(text.replace(/^\uFEFF/, ''))
  for (const settings of [before, after]) delete tableAt(settings, keys.slice(0, -1))[keys.at(-1) ?? '']
  if (isDeepStrictEqual(structuredClone({ [keys[0] ?? '']: {}, ...before }), structuredClone({ ...after }))) return text
  throw new Error('its servers are written in a form that cannot be added to')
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
