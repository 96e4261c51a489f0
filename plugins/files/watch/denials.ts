import { globSource } from '#lib/glob'

/** The targets that the rules deny, as globs. */
export interface DeniedTargets {
  read: readonly string[]
  write: readonly string[]
}

export type IsDenied = (path: string, isFolder: boolean) => boolean

/** Judges a path by the names that the file methods give it. A folder is denied by a rule about all that it holds. */
export function deniedBy(globs: readonly string[], workspace: string): IsDenied {
  const rules = globs.map((glob) => ({
    pattern: new RegExp(`^${globSource(glob)}$`, 'su'),
    coversFolders: /(^|[^\\])\*$|\/$/.test(glob),
  }))
  return (path, isFolder) => {
    const absolute = isFolder ? `${path}/` : path
    const names = absolute.startsWith(`${workspace}/`) ? [absolute, absolute.slice(workspace.length + 1)] : [absolute]
    return rules.some(
      ({ pattern, coversFolders }) => (coversFolders || !isFolder) && names.some((name) => pattern.test(name)),
    )
  }
}
