import { newId } from '#lib/ids'
import { realPath } from '#lib/paths'
import type { SessionHandle } from '../../core/connection.ts'
import type { Host } from '../../core/host.ts'
import { localUser } from '../../core/identity/team.ts'
import { HostError } from '../../sdk/errors.ts'

const prefix = 'mcp-default'

/** Takes the project's latest default session, or a new one if that is in use, and returns its name. */
export async function claimDefaultSession(host: Host): Promise<string> {
  const { workspace } = host.settings
  const project = workspace ? realPath(workspace) : 'default'
  const isDefault = (name: string | null): boolean => name?.startsWith(`${prefix}_`) ?? false
  const latest = (await host.listSessions()).find(
    (each) => each.user === localUser && each.project === project && isDefault(each.name),
  )
  const resumed = latest && (await host.resumeSession(latest.id).catch(unlessInUse))
  const name = (resumed && latest.name) || newId(prefix)
  await host.openSession({ name })
  return name
}

function unlessInUse(error: unknown): SessionHandle | null {
  if (error instanceof HostError && error.code === 'conflict') return null
  throw error
}
