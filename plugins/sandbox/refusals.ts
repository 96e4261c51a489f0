import { autorunNames } from 'labhost/plugins/files/contract'
import { escapeGlob, globSource } from '#lib/glob'

/** Paths that Python itself refuses to write, with a reason that a bare "read-only file system" lacks. */
export interface Refusal {
  /** A regular expression for the whole of an absolute path. A folder's ends in a slash. */
  pattern: string
  reason: string
}

const literally = (path: string): string => globSource(escapeGlob(path))

/** Autorun files are refused only at the top, so that an archive with one deep inside can still be unpacked. */
export function refusalsIn(
  workspace: string,
  deniedForWriting: readonly string[],
  codePaths: readonly string[],
): Refusal[] {
  const top = `${literally(workspace)}/`
  const names = [...autorunNames, '.git/config', '.git/hooks'].map((name) =>
    name.split('*').map(literally).join('[^/]*'),
  )
  const code = codePaths.filter((path) => path.startsWith(`${workspace}/`)).map(literally)
  return [
    {
      pattern: `${top}(?i:${names.join('|')})(?:/.*[^/])?(?<!\\.sample)`,
      reason: 'Other programs would run this outside the sandbox. host.write_file asks a person for it',
    },
    ...code.map((path) => ({ pattern: `${path}(?:/.*)?`, reason: 'This is part of what the host runs' })),
    ...deniedForWriting.map((glob) => ({
      pattern: glob.startsWith('/') ? globSource(glob) : `${top}${globSource(glob)}`,
      reason: `A rule denies writing ${glob}`,
    })),
  ]
}
