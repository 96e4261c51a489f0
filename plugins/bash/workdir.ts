import { realpath, stat } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { atUsedPath, isSecretPath } from 'labhost/plugins/files/contract'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import { type Call, type HostAccess, HostError, type PluginContext, type Session, workspaceOf } from '#sdk'

/** The real path of the folder that a command is to run in. */
export async function resolveWorkdir(
  given = '.',
  { session, mounts }: Call,
  { host, settings }: Pick<PluginContext, 'host' | 'settings'>,
): Promise<string> {
  const workspace = workspaceOf(session)
  const wanted = resolve(workspace, given)
  const found = await find(host, session, wanted)
  const path = found?.path ?? wanted
  const holds = (folder: string): boolean => isWithin(path, folder)
  const root = [workspace, ...mounts.map((mount) => mount.path)].find(holds)
  const subject = `The workdir "${clip(given, 200)}"`
  if (!root) {
    throw new HostError('denied', `${subject} is outside the workspace. An operator can open it with --mount.`)
  }
  // A session's own workspace may lie inside the data folder.
  const isPrivate =
    !session.remote && settings.privatePaths.some((folder) => holds(folder) && !isWithin(dirname(workspace), folder))
  if (isPrivate || isSecretPath(path.slice(root.length))) throw new HostError('denied', `${subject} holds secrets.`)
  if (!found?.isFolder) throw new HostError('not_found', `${subject} is not a folder.`)
  return path
}

async function find(
  host: HostAccess,
  session: Session,
  wanted: string,
): Promise<{ path: string; isFolder: boolean } | undefined> {
  if (!session.remote) {
    const path = await realpath(wanted).catch(() => undefined)
    return path === undefined ? undefined : { path, isFolder: (await stat(path)).isDirectory() }
  }
  if (wanted === workspaceOf(session)) return { path: wanted, isFolder: true }
  const path = (await atUsedPath(host, session, wanted, (disk) => disk.resolve(wanted)))?.path ?? wanted
  const facts = await atUsedPath(host, session, path, (disk, place) => disk.look(place))
  return { path, isFolder: facts?.stats.isDirectory() ?? false }
}
