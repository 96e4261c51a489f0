import { closest, distance } from 'fastest-levenshtein'
import type { z } from 'zod'

export function clip(text: string, length: number): string {
  if (text.length <= length) return text
  // Half a surrogate pair is not valid text.
  return `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`
}

/** A sentence to append to an error about an unknown name, or nothing if no name is close. */
export function didYouMean(unknown: string, known: readonly string[]): string {
  if (known.length === 0 || unknown.length > 100) return ''
  const best = closest(unknown, known)
  const isClose = distance(unknown, best) <= Math.max(2, unknown.length / 3)
  return isClose ? ` Did you mean "${best}"?` : ''
}

const maxIssuesShown = 5

/**
 * Validation issues as sentences that name each `noun` (an argument, a setting) at fault.
 * `known` holds the valid top-level names, and `prefix` the path that leads to the value.
 */
export function describeIssues(
  error: z.ZodError,
  value: unknown,
  { noun, known = [], prefix = [] }: { noun: string; known?: string[]; prefix?: string[] },
): string {
  const nameOf = (path: PropertyKey[]): string => clip(joinPath([...prefix, ...path]), 120)
  const issues = error.issues.flatMap(withinUnion)
  const sentences = issues.slice(0, maxIssuesShown).flatMap((issue) => {
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.slice(0, maxIssuesShown).map((key) => {
        const hint = issue.path.length === 0 ? didYouMean(key, known) : ''
        return `Unknown ${noun} "${nameOf([...issue.path, key])}".${hint}`
      })
    }
    const name = nameOf(issue.path)
    if (name && valueAt(value, issue.path) === undefined) return [`Missing ${noun} "${name}".`]
    const reason = issue.message.replace(/^Invalid (input|option): /, '').replace(/\.$/, '')
    return [name ? `Bad ${noun} "${name}": ${reason}.` : `Bad ${noun}s: ${reason}.`]
  })
  const more = issues.length - maxIssuesShown
  return sentences.join(' ') + (more > 0 ? ` There are ${more} more problems.` : '')
}

/** Where a value has the type of just one of the alternatives, what is wrong with it as that one. */
function withinUnion(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  if (issue.code !== 'invalid_union') return [issue]
  const isWrongType = (each: z.core.$ZodIssue): boolean =>
    each.path.length === 0 &&
    (each.code === 'invalid_type' || (each.code === 'invalid_union' && withinUnion(each)[0] === each))
  const [only, ...others] = issue.errors.filter((branch) => !branch.some(isWrongType))
  if (!only || others.length > 0) return [issue]
  return only.flatMap((inner) => withinUnion({ ...inner, path: [...issue.path, ...inner.path] }))
}

function joinPath(path: PropertyKey[]): string {
  const parts = path.map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key)}`))
  return parts.join('').replace(/^\./, '')
}

function valueAt(value: unknown, path: PropertyKey[]): unknown {
  return path.reduce((parent, key) => (parent as Record<PropertyKey, unknown>)?.[key], value)
}

/** Shows control characters as escapes, so that text from a cell cannot redraw the terminal. */
export function inert(text: string): string {
  return text.replace(/[\p{Cc}\p{Bidi_Control}]/gu, (character) =>
    character === '\n' ? '\\n' : `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  )
}

/** The start of a list, for a message. */
export function some(items: readonly string[], shown = 10): string {
  const start = items.slice(0, shown).map((item) => clip(item, 80))
  return start.join(', ') + (items.length > shown ? ` and ${items.length - shown} more` : '')
}
