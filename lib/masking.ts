import { clip } from './wording.ts'

const masked = '[redacted]'

const secretName = /key|token|secret|password|passwd|credential/i
// Each pattern is anchored at a word's start and bounded, so that masking stays linear.
const bearer = /\b(Bearer\s{1,8})[\w.~+/=-]{6,}/gi
const knownPrefix = /\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|AKIA|ASIA|AIza|lh[ao]_)[\w-]{12,}/g
const assignment = /(?<![\w-])([\w-]{1,80})(["']?[ \t]{0,4}=(?!=)[ \t]{0,4})(?=[^\s=])/g
const assignedValue = /"[^"\n]*"?|'[^'\n]*'?|[^\s;&|,)]+/y
const plainValue = /(["']?)[\w.~+/=:@%!^*-]+\1(?![\w.~+/=:@%!^*([-])/y
const urlPassword = /(:\/\/[^\s/:@]{0,200}:)[^\s/@]{1,200}@/g

/** Masks what looks like a secret: bearer values, well-known key prefixes, `API_KEY=…`. */
export function maskSecrets(text: string): string {
  return maskKeys(maskAssignments(text, assignedValue)).replace(urlPassword, `$1${masked}@`)
}

/** Masks only single words. What merely looks like a quoted secret could be code, which an approver has to see. */
export function maskPlainSecrets(text: string): string {
  return maskKeys(maskAssignments(text, plainValue)).replace(
    /(:\/\/[\w.%-]{0,200}:)[\w.~+=%!^*-]{1,200}@/g,
    `$1${masked}@`,
  )
}

function maskKeys(text: string): string {
  return text.replace(bearer, `$1${masked}`).replace(knownPrefix, masked)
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
    result += text.slice(copied, start) + masked
    copied = start + value[0].length
  }
  return result + text.slice(copied)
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
        return [clip(key, 100), isSecret ? masked : shrink(child, depth + 1)]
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
  if (typeof value !== 'object' || value === null) return masked
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, keys.includes(key) ? masked : item]))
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
  const whole = longestFirst.reduce((rest, value) => rest.replaceAll(value, masked), text)
  const pieces = whole.split('…')
  const withoutPrefix = (piece: string): string => {
    const length = unfinishedSecretLength(piece, values)
    return length >= shortestPrefix ? piece.slice(0, -length) + masked : piece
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
