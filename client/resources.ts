/** Reads "cpus=8, memory=64G". Undefined if any part is no pair. */
export function parseResources(text: string): Record<string, string | number> | undefined {
  const pairs = text.split(/,(?=\s*\w+\s*=)/).map((pair) => /^\s*(\w+)\s*=\s*(\S.*?)\s*$/.exec(pair) ?? [])
  if (pairs.some(({ length }) => length === 0)) return undefined
  const isCount = (name: string, value: string): boolean => /^(cpus|gpus)$/i.test(name) && /^\d+$/.test(value)
  return Object.fromEntries(
    pairs.map(([, name = '', value = '']) => [name.toLowerCase(), isCount(name, value) ? Number(value) : value]),
  )
}
