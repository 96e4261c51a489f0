import { clip, didYouMean } from '#lib/wording'
import { HostError, type Session } from '#sdk'
import type { TargetOptions } from './options.ts'
import { type Context, Ssh } from './ssh/ssh.ts'

export type Target = TargetOptions & { alias: string; ssh: Ssh }

/** The configured machines that a project may use. The default one comes first. */
export function targetsOf(context: Context, { project }: Session): Target[] {
  const { options, settings } = context
  const rank = ({ alias }: Target): number => Number(alias !== options.defaultTarget)
  return Object.entries(options.targets)
    .filter(([, { projects }]) => !settings.team || projects.includes(project))
    .map(([alias, target]) => ({ ...target, alias, ssh: new Ssh(context, alias, target) }))
    .sort((a, b) => rank(a) - rank(b))
}

export function findTarget(context: Context, session: Session, alias: string): Target {
  const open = targetsOf(context, session)
  const target = open.find((each) => each.alias === alias)
  if (target) return target
  const known = open.map((each) => each.alias)
  const listed = known.length > 0 ? ` This project's targets are: ${known.join(', ')}.` : ''
  throw new HostError(
    'not_found',
    `There is no target "${clip(alias, 100)}".${didYouMean(alias, known)}${listed} An operator declares one under options['remote-compute'].targets in the config.`,
  )
}
