import { type Command, InvalidArgumentError } from 'commander'
import type { Connection, SessionHandle, SessionRequest } from '#sdk'
import { hasCode } from '#sdk/error-codes'
import { parseResources } from '../client/resources.ts'
import { UsageError } from './exit.ts'

export interface TargetOptions {
  on?: string
  resources?: SessionRequest['resources']
}

export function withTargetOptions(command: Command): Command {
  return command
    .option('--on <target>', 'run the kernel on this remote-compute target; TARGET:FOLDER names its workspace there')
    .option('--resources <list>', 'for a Slurm target, as in cpus=8,memory=64G,time=4h', toResources)
}

export function targetIn({ on, resources }: TargetOptions): Pick<SessionRequest, 'target' | 'resources'> {
  if (resources && !on) throw new UsageError('--resources needs --on.')
  return { target: on, resources }
}

/** A new session that cannot be given a place is not kept. */
export async function allocate(connection: Connection, session: SessionHandle): Promise<void> {
  try {
    await session.call('kernel.allocate')
  } catch (error) {
    await connection.deleteSession(session.id).catch(() => {})
    throw hasCode(error, 'unknown_method')
      ? new UsageError('--on needs the plugin remote-compute. Add it to "plugins".')
      : error
  }
}

function toResources(text: string, earlier: TargetOptions['resources']): TargetOptions['resources'] {
  const resources = parseResources(text)
  if (!resources) throw new InvalidArgumentError('Expected NAME=VALUE, as in cpus=8,memory=64G,time=4h.')
  return { ...earlier, ...resources }
}

export function targetFlags(options: TargetOptions): string[] {
  const { target, resources = {} } = targetIn(options)
  return [
    ...(target ? [`--on=${target}`] : []),
    ...Object.entries(resources).map((pair) => `--resources=${pair.join('=')}`),
  ]
}
