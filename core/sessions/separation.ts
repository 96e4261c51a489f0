// A session that was opened in a shared folder leaves it when a team's host takes the session.

import { constants, copyFileSync, lstatSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { and, eq, inArray } from 'drizzle-orm'
import { orElse } from '#lib/or-else'
import { isWithin, realPath } from '#lib/paths'
import { makeFolder, syncToDisk } from '#lib/sync'
import type { Database, Notice, Session } from '#sdk'
import { audit } from '../store/tables.ts'

/** A file's times come from a clock that can lag by this much. */
const tickMs = 20

/** Copies these files of the session's workspace to `destination`, and changes nothing in the workspace. */
export function copyOut({ workspace }: Session, paths: readonly string[], destination: string): Notice {
  const isPlainFileInside = (file: string): boolean =>
    isWithin(file, workspace) && realPath(file) === file && lstatSync(file).isFile()
  const files = [...new Set(paths.map((path) => resolve(workspace, path)))].filter(isPlainFileInside)
  for (const file of files) {
    const copy = join(destination, file.slice(workspace.length))
    makeFolder(dirname(copy))
    copyFileSync(file, copy, constants.COPYFILE_FICLONE)
    syncToDisk(copy, dirname(copy))
  }
  return {
    kind: 'workspace_separated',
    message:
      `This session shared the folder ${workspace}, and now has a workspace of its own. ` +
      `Files that it is known to have written last were copied here (${files.length}). ` +
      'That folder is unchanged: ask an administrator for any other file of yours.',
  }
}

/** The paths that a call of this session wrote, such as `write_file`, and that nothing has changed since. */
export function lastWrittenByCalls(db: Database, { id, workspace }: Session): string[] {
  const isWrite = and(eq(audit.effect, 'write'), eq(audit.status, 'ok'))
  const ownTargets = db
    .select({ resources: audit.resources })
    .from(audit)
    .where(and(isWrite, eq(audit.session_id, id)))
  const writes = db
    .select()
    .from(audit)
    .where(and(isWrite, inArray(audit.resources, ownTargets)))
    .orderBy(audit.id)
    .all()
  const lastWriter = new Map<string, string>()
  for (const { resources, at, duration_ms, session_id } of writes) {
    for (const path of resources) {
      const changed = orElse(() => lstatSync(resolve(workspace, path)).mtimeMs, Number.NaN)
      if (changed >= at - tickMs && changed <= at + (duration_ms ?? 0) + 1) lastWriter.set(path, session_id)
    }
  }
  return [...lastWriter].flatMap(([path, writer]) => (writer === id ? path : []))
}
