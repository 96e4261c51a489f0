import type { Finding, Settings } from '#sdk'
import type { Limits } from './options.ts'
import { bundledShelf } from './shelves/bundled-shelf.ts'
import { FolderShelf, type Location } from './shelves/folder-shelf.ts'
import { localUser, personalLocation, teamLocations, workspaceLocation } from './shelves/locations.ts'
import { View } from './view.ts'

/** A bad skill is never a problem for the host, so it is only a warning. */
export async function diagnose(settings: Settings, limits: Limits): Promise<Finding[]> {
  const findings: Finding[] = []
  for (const location of locationsOf(settings)) {
    const shelf = new FolderShelf(location, limits)
    const { skills, skipped } = await new View([bundledShelf, shelf], () => true, limits).survey()
    const loaded = skills.filter((skill) => skill.shelf === shelf)
    const warn = (name: string | null, message: string) =>
      findings.push({ status: 'warning', subject: `${shelf.origin} ${name ? `skill ${name}` : 'skills'}`, message })

    findings.push({ status: 'ok', subject: `${shelf.origin} skills`, message: `${loaded.length} in ${shelf.path}` })
    for (const { name, reason } of skipped) warn(name, `Skipped. ${reason}`)
    for (const { name, warnings } of loaded) if (warnings.length > 0) warn(name, `Loaded. ${warnings.join(' ')}`)
  }
  return findings
}

function locationsOf(settings: Settings): Location[] {
  const own = personalLocation(settings, localUser)
  if (settings.team) return [...teamLocations(settings, 'project'), ...teamLocations(settings, 'personal'), own]
  return settings.workspace ? [workspaceLocation(settings.workspace), own] : [own]
}
