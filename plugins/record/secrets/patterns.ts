import { stringifyJson } from '#lib/json'
import type { Method } from '#sdk'
import { anyOf, mapText } from '../json.ts'

const redacted = '[redacted]'

// The audit's patterns would turn `sorted(key=len)` into code that no longer runs. These take only literals.

const keyName = '(?:(?:api|access|secret|private|auth)[_-]?key|secret|passw(?:or)?d|authorization)'
/** A paging token is no secret, and the next request needs it. */
const tokenName = '(?<!(?:page|next|continuation|resumption)[_-]?)token'
/** The text may be JSON, in which quotes are escaped. */
const quote = String.raw`\\?["']`
const assigned = (name: string, value: string): RegExp =>
  new RegExp(String.raw`${name}(?:${quote}\]?)? {0,4}[=:] {0,4}${quote}${value}${quote}`, 'gi')
const notAWord = String.raw`(?![a-z_]+(?![\w.~+/=-]))`

const patterns = [
  assigned(keyName, String.raw`(?:(?:Basic|Token) )?([^\s"'\\{}[\]]{6,4096})`),
  assigned(tokenName, String.raw`${notAWord}([\w.~+/=-]{8,4096})`),
  new RegExp(String.raw`[?&][\w-]{0,40}?(?:${keyName}|${tokenName}|signature|credential)=([\w.~+/=%-]{6,4096})`, 'gi'),
  /[?&](?:key|sig|auth)=(?=[\w%-]{0,100}\d)([\w.~+/=%-]{12,4096})/gi,
  new RegExp(String.raw`\bBearer ${notAWord}([\w.~+/=-]{8,4096})`, 'gi'),
  /\b[A-Z_]{0,40}(?:API_?KEY|TOKEN|SECRET|PASSWORD)=(?=[\w-]{0,100}\d)([\w~+/-]{8,4096})(?![\w.([])/g,
  /:\/\/[\w.%-]{0,200}:([^\s/@"'\\{}[\]]{4,200})@/g,
  /(?<![A-Za-z0-9+/-])((?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AIza|lh[ao]_)(?=[\w-]{0,100}\d)[\w-]{16,300})/g,
  /\b(A[KS]IA(?=[A-Z]{0,15}\d)[A-Z0-9]{16})\b/g,
]

/** The name of a variable or a credential is not its value. */
const isAName = /^(?:[A-Z]+_[A-Z_]+|secret:\/\/.*)$/

/** The values that look like keys, passwords or tokens, by their form or by the name that they are given. */
export function suspectsIn(value: unknown): string[] {
  const text = stringifyJson(value) ?? ''
  const found = patterns.flatMap((pattern) => Array.from(text.matchAll(pattern), ([, secret = '']) => secret))
  return [...new Set(found)].filter((secret) => !isAName.test(secret))
}

/** Masks these very values, wherever they stand in a text. */
export function maskerOf(values: readonly string[]): (text: string) => string {
  const pattern = new RegExp(anyOf(values), 'g')
  return (text) => (values.length > 0 ? text.replace(pattern, redacted) : text)
}

export function withoutSuspects<Value>(value: Value, others: readonly string[] = []): Value {
  const values = [...suspectsIn(value), ...others]
  return values.length > 0 ? mapText(value, maskerOf(values)) : value
}

/** Masks what a method declares secret in its input or result. */
export function withoutSecretKeys(value: unknown, { policy: { secret } }: Method): unknown {
  if (!secret) return value
  if (typeof value !== 'object' || value === null) return redacted
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, secret.includes(key) ? redacted : item]))
}
