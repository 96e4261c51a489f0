import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import Sqlite from 'better-sqlite3'
import { newId } from '#lib/ids'
import { waitForLock } from '#lib/lock'
import { isWithin, realPath } from '#lib/paths'
import { makeFolder, syncFileSystem, syncToDisk } from '#lib/sync'
import { trustedProgram } from '#sdk'
import { sessionFolders } from '../../core/sessions/catalog.ts'
import { claimsFolder } from '../../core/store/machines.ts'
import { openStore, storeName } from '../../core/store/open.ts'
import { reserveName } from '../../core/store/reserve.ts'
import { messageOf } from '../../sdk/errors.ts'
import type { Settings } from '../../sdk/settings.ts'
import { UsageError } from '../exit.ts'
import { Copier } from './copy.ts'

interface BackupReport extends Pick<Copier, 'files' | 'bytes' | 'unreadable'> {
  folder: string
  sessions: number
}

/** The store is copied by SQLite, and the locks mean something only to the processes that hold them. */
const notCopied = [
  ...['', '-wal', '-shm', '-journal'].map((suffix) => storeName + suffix),
  ...['processes', 'open.lock', claimsFolder, reserveName],
]

/** Makes a data folder that is as a crash of every host would have left this one. It appears whole, or not at all. */
export async function backUp(settings: Settings, given: string, excluded: string[]): Promise<BackupReport> {
  const folder = realPath(resolve(given))
  checkRequest(settings.dataDir, folder, excluded)
  // No host is started, so that an upgrade's migrations cannot come before its backup.
  const live = await openStore(settings, null)
  const draft = `${folder}.${newId('partial').replace('_', '-')}`
  try {
    makeFolder(dirname(folder))
    mkdirSync(draft, { mode: 0o700 })
    const moves = fileMigrations(live.$client)
    const report = await copyDataFolder(live.$client, settings.dataDir, draft, excluded)
    // On a network file system, an upgrade cannot tell that a backup is running. It holds this lock until it is done.
    const turn = await waitForLock(join(settings.dataDir, 'open.lock'))
    turn.release()
    if (fileMigrations(live.$client) !== moves) throw new Error('an upgrade moved files meanwhile. Try again.')
    await syncFileSystem(draft, trustedProgram('sync', settings))
    renameSync(draft, folder)
    syncToDisk(dirname(folder))
    return { folder, ...report }
  } catch (error) {
    rmSync(draft, { recursive: true, force: true })
    throw new Error(`No backup was made: ${messageOf(error)}`)
  } finally {
    live.close()
  }
}

function checkRequest(dataDir: string, folder: string, excluded: string[]): void {
  if (!existsSync(join(dataDir, storeName)))
    throw new UsageError(`There is no store in ${dataDir}. Name the data folder with --data-dir.`)
  if (isWithin(folder, dataDir)) throw new UsageError(`${folder} is inside the data folder. Choose a place outside it.`)
  if (existsSync(folder) && (!statSync(folder).isDirectory() || readdirSync(folder).length > 0))
    throw new UsageError(`${folder} already exists, and a backup replaces nothing. Name a new or empty folder.`)
  const optional = readdirSync(dataDir).filter((name) => name !== 'sessions' && !notCopied.includes(name))
  const wrong = excluded.find((name) => !optional.includes(name))
  if (wrong !== undefined)
    throw new UsageError(`Cannot exclude "${wrong}". In this data folder the choices are: ${optional.join(', ')}.`)
}

/**
 * The store comes first. Plugins write a file before the row that refers to it, and keep it as long as its session,
 * so the files that are there afterwards are all that the copy needs, unless a session was deleted meanwhile.
 */
async function copyDataFolder(
  live: Sqlite.Database,
  dataDir: string,
  draft: string,
  excluded: string[],
): Promise<Omit<BackupReport, 'folder'>> {
  // All the pages in one step, since a copy made in several starts again whenever a host writes.
  await live.backup(join(draft, storeName), { progress: () => Number.MAX_SAFE_INTEGER })
  const store = new Sqlite(join(draft, storeName))
  try {
    const verdict = store.pragma('quick_check(1)', { simple: true })
    if (verdict !== 'ok') throw new Error(`the store is damaged: ${verdict}`)

    const copier = new Copier()
    const ids = sessionIds(store)
    for (const name of readdirSync(dataDir)) {
      if (notCopied.includes(name) || excluded.includes(name)) continue
      const isBySession = Object.values(sessionFolders).includes(name)
      if (isBySession) mkdirSync(join(draft, name))
      const paths = isBySession ? ids.map((id) => join(name, id)) : [name]
      for (const path of paths) copier.copy(join(dataDir, path), join(draft, path))
    }

    const remaining = new Set(sessionIds(live))
    for (const id of ids) if (!remaining.has(id)) dropSession(store, draft, id)
    const { files, bytes, unreadable } = copier
    const storeBytes = statSync(join(draft, storeName)).size
    return { sessions: sessionIds(store).length, files: files + 1, bytes: bytes + storeBytes, unreadable }
  } finally {
    store.close()
  }
}

function fileMigrations(store: Sqlite.Database): unknown {
  return store.prepare("SELECT count(*) FROM migrations WHERE checksum = 'function'").pluck().get()
}

function sessionIds(store: Sqlite.Database): string[] {
  return store.prepare<[], string>('SELECT id FROM sessions').pluck().all()
}

function dropSession(store: Sqlite.Database, draft: string, id: string): void {
  store.pragma('foreign_keys = ON')
  store.pragma('secure_delete = ON')
  store.prepare('DELETE FROM sessions WHERE id = ?').run(id)
  for (const name of Object.values(sessionFolders)) rmSync(join(draft, name, id), { recursive: true, force: true })
}
