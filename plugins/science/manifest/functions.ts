// What expressions can call beside JMESPath's own. Upstreams leave values out at will, so a missing one gives null.

import { LRUCache } from 'lru-cache'
import { RE2JS } from 're2js'
import { docOf, isObject } from '../kit/paths.ts'
import { elementBehind } from './formats.ts'

/** Those whose work and result are no larger than their arguments. */
export const standardFunctions = new Set(
  'abs contains ends_with items keys length lower map max max_by merge min min_by not_null reverse sort sort_by starts_with sum type upper values'.split(
    ' ',
  ),
)

export const maxTextChars = 40_000_000

const patterns = new LRUCache<string, RE2JS>({ max: 500, memoMethod: (source) => RE2JS.compile(source) })

/** RE2 takes time in proportion to the text, whatever the pattern. */
export function regex(source: string): RE2JS {
  return patterns.memo(source)
}

/** The first group that took part, or else all that matched. */
export function firstMatch(source: string, given: string): string | null {
  const matcher = regex(source).matcher(given)
  if (!matcher.find()) return null
  const groups = Array.from({ length: matcher.groupCount() }, (_, index) => matcher.group(index + 1))
  return groups.find((group) => group !== null) ?? matcher.group()
}

export function text(value: unknown): string | null {
  if (typeof value === 'boolean') return String(value)
  return docOf(isObject(value) ? elementBehind(value) : value).text() ?? null
}

export function list(value: unknown): unknown[] {
  return Array.isArray(value) ? value : value === null || value === undefined || value === '' ? [] : [value]
}

export function texts(value: unknown): string[] {
  return list(value).flatMap((item) => text(item) ?? [])
}

function joined(parts: string[], separator: string): string | null {
  if (parts.reduce((sum, part) => sum + part.length + separator.length, 0) > maxTextChars)
    throw new Error('a text grew too long')
  return parts.length > 0 ? parts.join(separator) : null
}

const onText =
  (change: (given: string, ...others: string[]) => unknown) =>
  (value: unknown, ...others: unknown[]): unknown => {
    const given = text(value)
    return given === null ? null : change(given, ...others.map(String))
  }

export const ownFunctions: Record<string, (...values: unknown[]) => unknown> = {
  text,
  list,
  number: (value) => docOf(text(value)).number() ?? null,
  join: (separator, values) => joined(texts(values), String(separator)),
  concat: (...values) =>
    values.includes(null)
      ? null
      : joined(
          values.map((each) => (typeof each === 'string' ? each : (text(each) ?? ''))),
          '',
        ),
  split: onText((given, separator = ',') => texts(given.split(separator || ',', 1_000_000))),
  replace: onText((given, old = '', other = '') => joined(given.split(old || ' ', 1_000_000), other)),
  match: onText((given, source = '') => firstMatch(source, given.slice(0, 10_000))),
  quote: onText((given) => `"${given.replace(/["\\]/g, '\\$&')}"`),
  encode: onText(encodeURIComponent),
  unique: (values) => [...new Set(list(values))],
  without(values, others) {
    const known = new Set(texts(others).map((each) => each.toLowerCase()))
    return texts(values).filter((each) => !known.has(each.toLowerCase()))
  },
  /** Each row with these further fields, such as those of its parent. */
  each_with: (rows, fields) =>
    list(rows).map((row) => ({ ...(isObject(row) && row), ...(isObject(fields) && fields) })),
  /** A list of [key, value] as an object. */
  table: (pairs) =>
    Object.fromEntries(
      list(pairs).flatMap((pair) => (Array.isArray(pair) && text(pair[0]) ? [[text(pair[0]), pair[1] ?? null]] : [])),
    ),
}
