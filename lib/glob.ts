export const anyRun = Symbol('*')
const anyOne = Symbol('?')

/** Takes any run of items, or tests one. An item is a character, or a name in a path. */
export type Step = typeof anyRun | ((item: string) => boolean)

function tokensOf(pattern: string): (string | symbol)[] {
  return [...pattern.matchAll(/\\?[\s\S]/gu)].map(([token]) =>
    token === '*' ? anyRun : token === '?' ? anyOne : token.replace(/^\\(?=[\s\S])/, ''),
  )
}

/** `*` matches any text, slashes included, `?` one character, and a backslash escapes. */
export function matchesGlob(pattern: string, text: string): boolean {
  if (pattern === '*') return true
  if (!/[*?\\]/.test(pattern)) return pattern === text
  const stepOf = (token: string | symbol): Step =>
    token === anyRun ? anyRun : (item) => token === anyOne || token === item
  return matchesAll(tokensOf(pattern).map(stepOf), [...text])
}

/** Only the latest run is ever lengthened, so the cost is at most steps times items, unlike a regular expression's. */
export function matchesAll(steps: readonly Step[], items: readonly string[]): boolean {
  let [next, afterRun, runEnd] = [0, -1, 0]
  for (let at = 0; at < items.length; ) {
    const step = steps[next]
    if (step === anyRun) {
      afterRun = ++next
      runEnd = at
    } else if (step?.(items[at] ?? '')) {
      next++
      at++
    } else if (afterRun >= 0) {
      next = afterRun
      at = ++runEnd
    } else return false
  }
  while (steps[next] === anyRun) next++
  return next === steps.length
}

/** The pattern as the source of a regular expression, which Python reads alike. It is not anchored. */
export function globSource(pattern: string): string {
  const sourceOf = (token: string | symbol): string =>
    typeof token === 'string' ? token.replace(/[\\^$.*+?()[\]{}|]/, '\\$&') : token === anyRun ? '.*' : '.'
  return tokensOf(pattern).map(sourceOf).join('')
}

export function hasWildcard(pattern: string): boolean {
  return tokensOf(pattern).some((token) => typeof token === 'symbol')
}

/** The pattern that matches this text and no other. */
export function escapeGlob(text: string): string {
  return text.replace(/[*?\\]/g, '\\$&')
}
