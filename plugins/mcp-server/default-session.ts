import { newId } from '#lib/ids'
import { realPath } from '#lib/paths'
import type { Connection, Settings } from '#sdk'
import { nullIf } from '#sdk/error-codes'

const prefix = 'mcp-default'

/** Takes the user's latest default session in the project, or a new one if that is in use, and returns its name. */
export async function claimDefaultSession(host: Connection & { settings: Settings }, user: string): Promise<string> {
  const { workspace } = host.settings
  const project = workspace ? realPath(workspace) : 'default'
  const isDefault = (name: string | null): boolean => name?.startsWith(`${prefix}_`) ?? false
  const latest = (await host.listSessions()).find(
    (each) => each.user === user && each.project === project && isDefault(each.name),
  )
  const resumed = latest && (await host.resumeSession(latest.id).catch(nullIf('conflict')))
  const name = (resumed && latest.name) || newId(prefix)
  await host.openSession({ name })
  return name
}
