import { randomUUID } from 'node:crypto'
import { rename, rm, writeFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { WorkspaceFiles, Written } from 'labhost/plugins/files/contract'
import { handoutFolder } from 'labhost/plugins/kernel/contract'
import { type Chunks, Hasher } from '#lib/hash'
import { makeFolder, syncToDisk } from '#lib/sync'
import { type Call, HostError, type Session } from '#sdk'
import { checksumAt } from '../inputs.ts'
import type { Exported, ExportRequest } from '../methods.ts'
import type { Context } from '../needs.ts'
import { allOf, append } from '../store.ts'
import { crateOf } from './crate.ts'
import { History } from './history.ts'
import { notebookOf } from './notebook.ts'
import { sliceFor } from './slice.ts'

type Format = Exported['format']

export async function exportSession(
  context: Context,
  call: Call,
  request: ExportRequest,
  filesOf: () => WorkspaceFiles,
): Promise<Exported> {
  const { path, overwrite, only, with_mounts, with_packages } = request
  const { format = only || with_mounts || with_packages || /\.zip$/i.test(path ?? '') ? 'crate' : 'ipynb' } = request
  if (format !== 'crate' && (with_mounts || with_packages))
    throw new HostError('invalid_input', 'A notebook can hold neither mounted data nor packages. Ask for a crate.')
  const files = path === undefined ? undefined : filesOf()
  const history = new History(context, call.session, only && sliceFor(context.needs, call.session, only))
  const setting = allOf(context.db, call.session, 'setting').at(-1)
  const content =
    format === 'crate'
      ? await crateOf(context, call, history, request)
      : notebookOf(history, call.session.id, { python: setting?.lock?.python ?? setting?.python })
  const supersedes = [...new Set(allOf(context.db, call.session, 'export').map(({ sha256 }) => sha256))]
  let written: Written
  if (files && path !== undefined) {
    // Unless it is told to, it replaces only an export of this session that nobody has edited.
    const isEarlier = supersedes.length > 0 && supersedes.includes((await checksumAt(files, call, path)) ?? '')
    written = await files.write(call, path, content, { overwrite: overwrite || isEarlier })
  } else written = await toExportFolder(call.session, format, content)
  append(context.db, call.session, 'export', { sha256: written.sha256 })
  const [gaps, unsearched] = [[...history.gaps], [...history.unsearched]]
  if (gaps.length > 0) call.notice('export_incomplete', firstOf(gaps, 'gaps'))
  if (unsearched.length > 0) call.notice('export_unsearched', firstOf(unsearched, 'unsearched'))
  return { format, ...written, cells: history.cellsOf(call.session.id).length, gaps, unsearched, supersedes }
}

function firstOf([first, ...others]: string[], key: keyof Exported): string {
  return others.length > 0 ? `${first} See ${key} for ${others.length} more.` : `${first}`
}

async function toExportFolder(session: Session, format: Format, content: Chunks): Promise<Written> {
  const folder = join(handoutFolder(session), 'exports')
  const path = join(folder, `${session.id}.${format === 'crate' ? 'crate.zip' : 'ipynb'}`)
  const draft = join(folder, randomUUID())
  const hasher = new Hasher()
  try {
    makeFolder(folder)
    await writeFile(draft, hasher.through(content), { flag: 'wx', flush: true })
    await rename(draft, path)
    syncToDisk(folder)
    return { path, ...hasher.digest() }
  } finally {
    await rm(draft, { force: true })
  }
}
