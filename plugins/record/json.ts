/** A copy with `change` applied to every string, keys included. */
export function mapText<Value>(value: Value, change: (text: string) => string): Value {
  if (typeof value === 'string') return change(value) as Value
  if (typeof value !== 'object' || value === null) return value
  if (Array.isArray(value)) return value.map((item) => mapText(item, change)) as Value
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapText(item, change)])) as Value
}

/** A pattern's source that matches any of the texts, and prefers the longest. */
export function anyOf(texts: Iterable<string>): string {
  const longestFirst = [...texts].sort((a, b) => b.length - a.length)
  return longestFirst.map((text) => text.replace(/[^\w]/g, '\\$&')).join('|') || '(?!)'
}
