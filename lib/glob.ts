const anyRun = Symbol('*')
const anyOne = Symbol('?')

function tokensOf(pattern: string): (string | symbol)[] {
  return [...pattern.matchAll(/\\?[\s\S]/gu)].map(([token]) =>
    token === '*' ? anyRun : token === '?' ? anyOne : token.replace(/^\\(?=[\s\S])/, ''),
  )
}

/** `*` matches any text, slashes included, `?` one character, and a backslash escapes. */
export function matchesGlob(pattern: string, text: string): boolean {
  if (pattern === '*') return true
  if (!/[*?\\]/.test(pattern)) return pattern === text
  const tokens = tokensOf(pattern)
  const characters = [...text]
  // Only the latest star is ever retried, which a regular expression would not promise.
  let [token, character, star, resumeAt] = [0, 0, -1, 0]
  while (character < characters.length) {
    if (tokens[token] === anyRun) [star, resumeAt] = [token++, character]
    else if (tokens[token] === anyOne || tokens[token] === characters[character])
      [token, character] = [token + 1, character + 1]
    else if (star >= 0) [token, character] = [star + 1, ++resumeAt]
    else return false
  }
  return tokens.slice(token).every((rest) => rest === anyRun)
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
