import { anyRun, matchesAll, type Step } from '#lib/glob'
import { HostError } from '#sdk'

// Glob libraries compile to regular expressions, on which `*a*a*a*a*a*a*a*a*b` would stall the host.

const mostAlternatives = 64

export class Glob {
  /** The pattern with its braces multiplied out. */
  readonly alternatives: readonly string[]
  readonly #steps: Step[][]

  constructor(pattern: string) {
    this.alternatives = expandBraces(pattern.normalize())
    this.#steps = this.alternatives.map((alternative) => {
      const names = alternative.split('/').filter((name) => name !== '' && name !== '.')
      if (names.includes('..'))
        throw new HostError('invalid_input', `The glob "${pattern}" has a ".." that it cannot follow. Put it in path.`)
      return names.map(stepForName)
    })
  }

  matches(path: string): boolean {
    const names = path.normalize().split('/')
    return this.#steps.some((steps) => matchesAll(steps, names))
  }

  /** Whether anything under this folder could match. */
  reachesInto(folder: string): boolean {
    const names = folder.normalize().split('/')
    return this.#steps.some((steps) => {
      const open = steps.indexOf(anyRun)
      const fixed = open < 0 ? names.length : Math.min(open, names.length)
      return steps.length > fixed && matchesAll(steps.slice(0, fixed), names.slice(0, fixed))
    })
  }
}

/** Parts a pattern into the folders that it spells out, with their last slash, and the rest. */
export function splitAtWildcard(pattern: string): { folder: string; rest: string } {
  const folder = /^[^*?[{\\]*\//.exec(pattern)?.[0] ?? ''
  return { folder, rest: pattern.slice(folder.length) || '*' }
}

function expandBraces(pattern: string): string[] {
  const done: string[] = []
  const pending = new Set([pattern])
  for (const each of pending) {
    const innermost = /(?<!\\)\{([^{}]*,[^{}]*)\}/.exec(each)
    if (!innermost) done.push(each)
    for (const choice of innermost?.[1]?.split(',') ?? []) pending.add(each.replace(innermost?.[0] ?? '', () => choice))
    if (done.length > mostAlternatives || pending.size > 4 * mostAlternatives)
      throw new HostError('too_large', `The braces in this glob give over ${mostAlternatives} patterns. Use a *.`)
  }
  return done
}

function stepForName(pattern: string): Step {
  if (pattern === '**') return anyRun
  const steps = [...pattern.matchAll(/\[[!^]?.[^\]]*\]|\\?./gsu)].map(([token]) => stepForCharacter(token))
  return (name) => matchesAll(steps, [...name])
}

function stepForCharacter(token: string): Step {
  if (token === '*') return anyRun
  if (token === '?') return () => true
  const [, negated, members] = /^\[([!^]?)(.+)\]$/su.exec(token) ?? []
  if (members === undefined) {
    const literal = token.replace(/^\\(?=.)/s, '')
    return (character) => character === literal
  }
  const ranges = [...members.matchAll(/(.)(?:-(.))?/gsu)].map(([, low = '', high = low]) => ({ low, high }))
  return (character) => ranges.some(({ low, high }) => low <= character && character <= high) !== Boolean(negated)
}
