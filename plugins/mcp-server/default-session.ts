import { hash } from 'node:crypto'
import { newId } from '#lib/ids'
import { realPath } from '#lib/paths'
import type { Connection, SessionRequest, Settings } from '#sdk'
import { nullIf } from '#sdk/error-codes'

/**
 * Takes the user's latest default session in the project, or a new one if another client has that, and returns its name.
 * `attachAlone` fails with `conflict` in that case.
 */
export async function claimDefaultSession(
  host: Connection & { settings: Settings },
  user: string,
  place: Pick<SessionRequest, 'target' | 'resources'>,
  attachAlone: (id: string) => Promise<void>,
): Promise<string> {
  const { workspace } = host.settings
  const prefix = place.target ? `mcp-default-${hash('sha256', place.target).slice(0, 8)}` : 'mcp-default'
  const project = workspace ? realPath(workspace) : 'default'
  const isDefault = (name: string | null): boolean => name?.startsWith(`${prefix}_`) ?? false
  const latest = (await host.listSessions()).find(
    (each) => each.user === user && each.project === project && isDefault(each.name),
  )
  const resumed = latest && (await attachAlone(latest.id).then(() => latest.name, nullIf('conflict')))
  if (resumed && place.resources) await host.openSession({ name: resumed, ...place })
  if (resumed) return resumed
  const name = newId(prefix)
  await attachAlone((await host.openSession({ name, ...place })).id)
  return name
}
