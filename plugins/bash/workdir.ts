import { realpath, stat } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { isSecretPath } from 'labhost/plugins/files/contract'
import { isWithin } from '#lib/paths'
import { clip } from '#lib/wording'
import { type Call, HostError, type Settings } from '#sdk'

/** The real path of the folder that a command is to run in. */
export async function resolveWorkdir(given = '.', { session, mounts }: Call, settings: Settings): Promise<string> {
  const { workspace } = session
  const wanted = resolve(workspace, given)
  const real = await realpath(wanted).catch(() => null)
  const path = real ?? wanted
  const holds = (folder: string): boolean => isWithin(path, folder)
  const root = [workspace, ...mounts.map((mount) => mount.path)].find(holds)
  const subject = `The workdir "${clip(given, 200)}"`
  if (!root) {
    throw new HostError('denied', `${subject} is outside the workspace. An operator can open it with --mount.`)
  }
  // A session's own workspace may lie inside the data folder.
  const isPrivate = settings.privatePaths.some((folder) => holds(folder) && !isWithin(dirname(workspace), folder))
  if (isPrivate || isSecretPath(path.slice(root.length))) throw new HostError('denied', `${subject} holds secrets.`)
  if (!real || !(await stat(real)).isDirectory()) throw new HostError('not_found', `${subject} is not a folder.`)
  return real
}
