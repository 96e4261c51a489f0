import { HostError } from '#sdk'
import type { Options } from './options.ts'

export function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null
}

/** The other checks then look at all of the output, and can do so by recursion. */
export function requireBounded(output: unknown, { outputContainers, outputLevels }: Options): void {
  let containers = 0
  const visit = (value: unknown, level: number): void => {
    if (!isContainer(value)) return
    if (level > outputLevels) throw tooLarge(`is nested more than ${outputLevels} levels deep`)
    if (++containers > outputContainers) throw tooLarge(`has more than ${outputContainers} lists and objects`)
    for (const child of Object.values(value)) visit(child, level + 1)
  }
  visit(output, 1)
}

export function tooLarge(reason: string): HostError {
  return new HostError(
    'too_large',
    `The submission is rejected: its output ${reason}, which is too much to check. Save the bulk in a file, and name that.`,
  )
}
