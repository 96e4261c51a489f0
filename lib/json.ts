// JSON that keeps every digit of an integer. Node 20 gives neither a reviver the source text, nor JSON.rawJSON,
// so such an integer passes the built-in parser as a string that no other party can forge.
const mark = `bigint-${crypto.getRandomValues(new Uint32Array(4)).join('-')}:`
const quoted = new RegExp(`"${mark}(-?\\d+)"`, 'g')
const longInteger = /(?:^|[\s:,[])-?\d{16,}(?![\d.eE])/
const token = /\\.|"|-?\d[\d.eE+-]*/g
/** Python reads no more than 4,300, and the time to convert one grows faster than its length. */
const maxDigits = 4000

type Replacer = (key: string, value: unknown) => unknown

/** As `JSON.parse`, but an integer whose digits a `number` would change is a `bigint`. */
export function parseJson(text: string): unknown {
  const value: unknown = JSON.parse(text)
  const safe = quoteBigInts(text)
  return safe === text ? value : JSON.parse(safe, revive)
}

/** As `JSON.stringify`, but a `bigint` is written as the integer that it is. */
export function stringifyJson(value: unknown, replacer?: Replacer, indent?: number): string {
  try {
    return JSON.stringify(value, replacer, indent)
  } catch {
    const quoting: Replacer = (key, given) => {
      const item = replacer ? replacer(key, given) : given
      return typeof item === 'bigint' ? mark + item : item
    }
    return unquoteBigInts(JSON.stringify(value, quoting, indent))
  }
}

/** Makes JSON safe for a library that calls `JSON.parse` itself. `unquoteBigInts` undoes it, in this process. */
export function quoteBigInts(text: string): string {
  if (!longInteger.test(text)) return text
  let isInString = false
  return text.replace(token, (found) => {
    if (found === '"') isInString = !isInString
    const wouldChange = !isInString && /^-?\d{16,}$/.test(found) && String(Number(found)) !== found
    return wouldChange ? `"${mark}${found}"` : found
  })
}

export function unquoteBigInts(text: string): string {
  return text.replace(quoted, '$1')
}

function revive(_: string, item: unknown): unknown {
  if (typeof item !== 'string' || !item.startsWith(mark)) return item
  const digits = item.slice(mark.length)
  if (digits.length > maxDigits) throw new RangeError(`An integer has over ${maxDigits} digits.`)
  return BigInt(digits)
}
