/** `null` inherits, `[]` forbids all, and any other list permits exactly its names. */
export type Allowlist = readonly string[] | null

/** Whatever is not understood forbids all. */
function toAllowlist(value: unknown): Allowlist {
  if (value === null || value === undefined) return null
  return Array.isArray(value) && value.every((name) => typeof name === 'string') ? [...new Set(value)] : []
}

export function narrowAllowlist(outer: unknown, inner: unknown): Allowlist {
  const [first, second] = [toAllowlist(outer), toAllowlist(inner)]
  return first && second ? first.filter((name) => second.includes(name)) : (first ?? second)
}
