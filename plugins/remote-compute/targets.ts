import { clip, didYouMean } from '#lib/wording'
import { HostError, type Session } from '#sdk'
import type { Options, Target } from './options.ts'

/** The configured machines, as each project may see them. */
export class Targets {
  readonly #all: Target[]
  readonly #isTeam: boolean

  constructor({ targets, defaultTarget }: Options, isTeam: boolean) {
    const rank = ({ alias }: Target): number => Number(alias !== defaultTarget)
    this.#all = Object.entries(targets)
      .map(([alias, target]) => ({ ...target, alias }))
      .sort((a, b) => rank(a) - rank(b))
    this.#isTeam = isTeam
  }

  /** The default one comes first. */
  openTo({ project }: Session): Target[] {
    return this.#all.filter(({ projects }) => !this.#isTeam || projects.includes(project))
  }

  find(session: Session, alias: string): Target {
    const open = this.openTo(session)
    const target = open.find((each) => each.alias === alias)
    if (target) return target
    const known = open.map((each) => each.alias)
    const listed = known.length > 0 ? ` This project's targets are: ${known.join(', ')}.` : ''
    throw new HostError(
      'not_found',
      `There is no target "${clip(alias, 100)}".${didYouMean(alias, known)}${listed} An operator declares one under options['remote-compute'].targets in the config.`,
    )
  }
}
