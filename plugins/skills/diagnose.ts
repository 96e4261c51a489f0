import type { Finding, Settings } from '#sdk'
import type { Limits } from './options.ts'
import { bundledSource } from './sources/bundled.ts'
import { FolderSource } from './sources/folder.ts'
import { type Location, localUser, personalLocation, teamLocations, workspaceLocation } from './sources/locations.ts'
import { VisibleSkills } from './visible.ts'

/** A bad skill is never a problem for the host, so it is only a warning. */
export async function diagnose(settings: Settings, limits: Limits): Promise<Finding[]> {
  const findings: Finding[] = []
  for (const location of locationsOf(settings)) {
    const source = new FolderSource(location, limits)
    const { skills, skipped } = await new VisibleSkills([bundledSource, source], () => true, limits).loadAll()
    const loaded = skills.filter((skill) => skill.source === source)
    const warn = (name: string | null, message: string) =>
      findings.push({ status: 'warning', subject: `${source.origin} ${name ? `skill ${name}` : 'skills'}`, message })

    findings.push({ status: 'ok', subject: `${source.origin} skills`, message: `${loaded.length} in ${source.path}` })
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
