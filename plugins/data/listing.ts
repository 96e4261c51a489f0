import { posix } from 'node:path'
import type { Handler, z } from '#sdk'
import type { Context } from './context.ts'
import type { methods } from './methods/index.ts'
import { visibleFrames } from './sql/frames.ts'
import type { VersionRow } from './tables.ts'

type Wanted = Pick<z.output<typeof methods.artifacts.input>, 'search' | 'content_type' | 'limit' | 'offset'>

export function listArtifacts({ catalog }: Context): Handler<typeof methods.artifacts> {
  return (input, { session }) => pageOf(catalog.artifacts(session.id, input), input)
}

export function listProjectArtifacts(context: Context): Handler<typeof methods.projectArtifacts> {
  return (input, call) => {
    const sessions = new Set(visibleFrames(context, call).map(({ session_id }) => session_id))
    const all = [...sessions].flatMap((id) => context.catalog.artifacts(id))
    return pageOf(
      all.sort((a, b) => b.created_at - a.created_at),
      input,
    )
  }
}

function pageOf(
  all: VersionRow[],
  { search, content_type, limit, offset }: Wanted,
): { count: number; total: number; artifacts: VersionRow[] } {
  const type = content_type?.toLowerCase().replace(/\*$/, '') ?? ''
  const typed = all.filter((each) => each.content_type.toLowerCase().startsWith(type))
  const found = search ? ranked(typed, search.toLowerCase()) : typed
  const artifacts = found.slice(offset, offset + limit)
  return { count: artifacts.length, total: found.length, artifacts }
}

/** The artifacts whose names hold every word: the very name first, then names that begin so, then the shortest. */
function ranked(artifacts: VersionRow[], search: string): VersionRow[] {
  const words = search.split(/[\s_-]+/)
  const scored = artifacts.flatMap((artifact) => {
    const whole = artifact.filename.toLowerCase()
    if (!words.every((word) => whole.includes(word))) return []
    const { base, name } = posix.parse(whole)
    const closeness = [[whole, base, name].includes(search), base.startsWith(search), whole.includes(search), true]
    return { artifact, rank: closeness.indexOf(true), length: base.length }
  })
  return scored.sort((a, b) => a.rank - b.rank || a.length - b.length).map(({ artifact }) => artifact)
}
