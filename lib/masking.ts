import { stringifyJson } from './json.ts'
import { clip } from './wording.ts'

export const redacted = '[redacted]'

const keyPrefix = 'sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AIza|lh[ao]_'
const awsPrefix = 'A[KS]IA'

const secretName = /key|token|secret|password|passwd|credential/i
// Each pattern is anchored at a word's start and bounded, so that masking stays linear.
const bearer = /\b(Bearer\s{1,8})[\w.~+/=-]{6,}/gi
const knownPrefix = new RegExp(String.raw`\b(?:${keyPrefix}|${awsPrefix})[\w-]{12,}`, 'g')
const assignment = /(?<![\w-])([\w-]{1,80})(["']?[ \t]{0,4}=(?!=)[ \t]{0,4})(?=[^\s=])/g
const assignedValue = /"[^"\n]*"?|'[^'\n]*'?|[^\s;&|,)]+/y
const plainValue = /(["']?)[\w.~+/=:@%!^*-]+\1(?![\w.~+/=:@%!^*([-])/y
const urlPassword = /(:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,200}@/g

/** Masks what looks like a secret: bearer values, well-known key prefixes, `API_KEY=…`. */
export function maskSecrets(text: string): string {
  return maskKeys(maskAssignments(text, assignedValue)).replace(urlPassword, `$1${redacted}@`)
}

/** Masks only single words. What merely looks like a quoted secret could be code, which an approver has to see. */
export function maskPlainSecrets(text: string): string {
  return maskKeys(maskAssignments(text, plainValue)).replace(
    /(:\/\/[\w.%-]{0,200}:)[\w.~+=%!^*-]{1,200}@/g,
    `$1${redacted}@`,
  )
}

function maskKeys(text: string): string {
  return text.replace(bearer, `$1${redacted}`).replace(knownPrefix, redacted)
}

function maskAssignments(text: string, valuePattern: RegExp): string {
  if (!text.includes('=')) return text
  let result = ''
  let copied = 0
  for (const match of text.matchAll(assignment)) {
    if (match.index < copied || !secretName.test(match[1] ?? '')) continue
    const start = match.index + match[0].length
    valuePattern.lastIndex = start
    const value = valuePattern.exec(text)
    // A substitution is code, which whoever approves a command has to see.
    if (!value || /[$<>]\(|`/.test(value[0])) continue
    result += text.slice(copied, start) + redacted
    copied = start + value[0].length
  }
  return result + text.slice(copied)
}

// The patterns above would turn `sorted(key=len)` into code that no longer runs. These take only literals.

const keyName = '(?:(?:api|access|secret|private|auth)[_-]?key|secret|passw(?:or)?d|authorization)'
/** A paging token is no secret, and the next request needs it. */
const tokenName = '(?<!(?:page|next|continuation|resumption)[_-]?)token'
/** The text may be JSON, in which quotes are escaped. */
const quote = String.raw`\\?["']`
const assigned = (name: string, value: string): RegExp =>
  new RegExp(String.raw`${name}(?:${quote}\]?)? {0,4}[=:] {0,4}${quote}${value}${quote}`, 'gi')
const notAWord = String.raw`(?![a-z_]+(?![\w.~+/=-]))`

const literalPatterns = [
  assigned(keyName, String.raw`(?:(?:Basic|Token) )?([^\s"'\\{}[\]]{6,4096})`),
  assigned(tokenName, String.raw`${notAWord}([\w.~+/=-]{8,4096})`),
  new RegExp(String.raw`[?&][\w-]{0,40}?(?:${keyName}|${tokenName}|signature|credential)=([\w.~+/=%-]{6,4096})`, 'gi'),
  /[?&](?:key|sig|auth)=(?=[\w%-]{0,100}\d)([\w.~+/=%-]{12,4096})/gi,
  new RegExp(String.raw`\bBearer ${notAWord}([\w.~+/=-]{8,4096})`, 'gi'),
  /\b[A-Z_]{0,40}(?:API_?KEY|TOKEN|SECRET|PASSWORD)=(?=[\w-]{0,100}\d)([\w~+/-]{8,4096})(?![\w.([])/g,
  /:\/\/[\w.%-]{0,200}:([^\s/@"'\\{}[\]]{4,200})@/g,
  new RegExp(String.raw`(?<![A-Za-z0-9+/-])((?:${keyPrefix})(?=[\w-]{0,100}\d)[\w-]{16,300})`, 'g'),
  new RegExp(String.raw`\b(${awsPrefix}(?=[A-Z]{0,15}\d)[A-Z0-9]{16})\b`, 'g'),
]

/** The name of a variable or a credential is not its value. */
const isAName = /^(?:[A-Z]+_[A-Z_]+|secret:\/\/.*)$/

/** The values that look like keys, passwords or tokens, by their form or by the name that they are given. */
export function findSecrets(value: unknown): string[] {
  const text = stringifyJson(value) ?? ''
  const found = literalPatterns.flatMap((pattern) => Array.from(text.matchAll(pattern), ([, secret = '']) => secret))
  return [...new Set(found)].filter((secret) => !isAName.test(secret))
}

const previewLimits = { textChars: 500, items: 10, keys: 30, depth: 4, values: 100 }

/** A small, masked copy of any value, fit for the audit and for events. */
export function preview(value: unknown, secretKeys: readonly string[] = []): unknown {
  let valuesLeft = previewLimits.values

  function shrink(item: unknown, depth: number): unknown {
    valuesLeft--
    if (typeof item === 'string') {
      // Masking comes before the cut, which could otherwise leave half a secret unrecognised.
      return clip(maskSecrets(item.slice(0, 4 * previewLimits.textChars)), previewLimits.textChars)
    }
    if (typeof item === 'bigint') return String(item)
    if (typeof item !== 'object' || item === null) return item
    if (depth === previewLimits.depth || valuesLeft <= 0) return '…'
    if (Array.isArray(item)) {
      const items = item.slice(0, previewLimits.items).map((child) => shrink(child, depth + 1))
      return item.length > items.length ? [...items, `… ${item.length} in all`] : items
    }
    const entries = Object.entries(item).slice(0, previewLimits.keys)
    return Object.fromEntries(
      entries.map(([key, child]) => {
        const isSecret = secretKeys.includes(key) || (typeof child === 'string' && secretName.test(key))
        return [clip(key, 100), isSecret ? redacted : shrink(child, depth + 1)]
      }),
    )
  }

  return shrink(value, 0)
}

/** Like a preview, but with nothing cut: a person must see all that they approve. */
export function showInFull(input: object, secretKeys?: readonly string[]): unknown {
  const shown = mapStrings(withoutKeys(input, secretKeys), maskPlainSecrets)
  // A browser would round a large integer, so it is shown as its digits.
  return JSON.parse(JSON.stringify(shown, (_, item) => (typeof item === 'bigint' ? String(item) : item)))
}

export function withoutKeys(value: unknown, keys: readonly string[] | undefined): unknown {
  if (!keys) return value
  if (typeof value !== 'object' || value === null) return redacted
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, keys.includes(key) ? redacted : item]))
}

// A short secret can occur by chance in the host's own words and ids, or in an image's base64.
const ownId = /^[a-z]+_[0-9a-f]{16}$/
const ownField = /^(?:(?:status|phase|change|output_type) [a-z_]+|name std(?:out|err))$/
const binaryField = /^(?:image\/(?!svg)|application\/pdf)/

/** A copy with `change` applied to every key and string that is free text. */
export function mapStrings<Value>(value: Value, change: (text: string) => string, key = ''): Value {
  if (typeof value === 'string') {
    const isFixed =
      binaryField.test(key) || (value.length < 40 && (ownId.test(value) || ownField.test(`${key} ${value}`)))
    return isFixed ? value : (change(value) as Value)
  }
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change)) as Value
  const entries = Object.entries(value).map(([name, item]) => [
    /^[a-z_/]+$/.test(name) ? name : change(name),
    mapStrings(item, change, name),
  ])
  return Object.fromEntries(entries)
}

const shortestPrefix = 4

/** Masks these very values, and the start of one that was cut short by an ellipsis. */
export function maskValues(text: string, values: readonly string[]): string {
  const longestFirst = values.toSorted((a, b) => b.length - a.length)
  const whole = longestFirst.reduce((rest, value) => rest.replaceAll(value, redacted), text)
  const pieces = whole.split('…')
  const withoutPrefix = (piece: string): string => {
    const length = unfinishedSecretLength(piece, values)
    return length >= shortestPrefix ? piece.slice(0, -length) + redacted : piece
  }
  return [...pieces.slice(0, -1).map(withoutPrefix), pieces.at(-1)].join('…')
}

/** The length of the longest ending of `text` that is the start, but not the whole, of a value. */
export function unfinishedSecretLength(text: string, values: readonly string[]): number {
  let longest = 0
  for (const value of values) {
    let start = text.indexOf(value.charAt(0), text.length - value.length + 1)
    while (start >= 0 && !value.startsWith(text.slice(start))) start = text.indexOf(value.charAt(0), start + 1)
    if (start >= 0) longest = Math.max(longest, text.length - start)
  }
  return longest
}
