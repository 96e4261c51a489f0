import { hash } from 'node:crypto'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import type { Session, Settings } from '#sdk'

export interface Location {
  origin: 'project' | 'personal'
  owner: string
  /** The data folder or the workspace. */
  root: string
  below: readonly string[]
}

export const localUser = 'local'
const teamFolders = { personal: 'users', project: 'projects' }

export function personalLocation({ dataDir }: Settings, user: string): Location {
  const below = user === localUser ? ['skills', 'personal'] : ['skills', teamFolders.personal, folderFor(user)]
  return { origin: 'personal', owner: user, root: dataDir, below }
}

export function projectLocation(settings: Settings, session: Session): Location {
  if (!settings.team) return workspaceLocation(session.workspace)
  const below = ['skills', teamFolders.project, folderFor(session.project)]
  return { origin: 'project', owner: session.project, root: settings.dataDir, below }
}

export function workspaceLocation(workspace: string): Location {
  return { origin: 'project', owner: workspace, root: workspace, below: ['.agents', 'skills'] }
}

/** Every folder that a team has for this origin. */
export function teamLocations({ dataDir }: Settings, origin: Location['origin']): Location[] {
  const below = ['skills', teamFolders[origin]]
  const folder = join(dataDir, ...below)
  const owners = existsSync(folder) ? readdirSync(folder) : []
  return owners.map((owner) => ({ origin, owner, root: dataDir, below: [...below, owner] }))
}

/** A name may hold slashes, or differ from another only by case, and must still get a folder of its own. */
function folderFor(name: string): string {
  return /^[a-z0-9][a-z0-9_-]{0,63}$/.test(name) ? name : `~${hash('sha256', name).slice(0, 32)}`
}
