import { newId } from '#lib/ids'
import { realPath } from '#lib/paths'
import type { Connection, Settings } from '#sdk'
import { nullIf } from '#sdk/error-codes'

const prefix = 'mcp-default'

/**
 * Takes the user's latest default session in the project, or a new one if another client has that, and returns its name.
 * `attachAlone` fails with `conflict` in that case.
 */
export async function claimDefaultSession(
  host: Connection & { settings: Settings },
  user: string,
  attachAlone: (id: string) => Promise<void>,
): Promise<string> {
  const { workspace } = host.settings
  const project = workspace ? realPath(workspace) : 'default'
  const isDefault = (name: string | null): boolean => name?.startsWith(`${prefix}_`) ?? false
  const latest = (await host.listSessions()).find(
    (each) => each.user === user && each.project === project && isDefault(each.name),
  )
  const resumed = latest && (await attachAlone(latest.id).then(() => latest.name, nullIf('conflict')))
  if (resumed) return resumed
  const name = newId(prefix)
  await attachAlone((await host.openSession({ name })).id)
  return name
}
