import { existsSync } from 'node:fs'
import { join } from 'node:path'
import Sqlite from 'better-sqlite3'
import { drizzle } from 'drizzle-orm/better-sqlite3'
import { isLocal } from '#lib/file-system'
import { isBusy, withLock } from '#lib/lock'
import { makeFolder, syncToDisk } from '#lib/sync'
import { ConfigError, type Database, HostError, messageOf, type Settings } from '#sdk'
import { createLog, type Log } from '../log.ts'
import { Commits } from './commits.ts'
import { MachineClaim } from './machines.ts'
import { type MigrationOwner, migrate } from './migrate.ts'
import { Reserve, sizeOf } from './reserve.ts'
import { diskIsFull, Room } from './room.ts'
import { coreMigrations } from './tables.ts'

export interface Store extends Database {
  readonly $client: Sqlite.Database
  readonly commits: Commits
  readonly room: Room
  /** Why it cannot take new work now, if so. */
  refusal(): HostError | undefined
  /** As `refusal`, but it also tells of a disk that is about to fail a write. */
  trouble(): HostError | undefined
  close(): void
}

type StoreSettings = Pick<Settings, 'dataDir' | 'durability' | 'log'>

export const storeName = 'labhost.db'
/** How long a process waits for its turn to write. */
const busyMs = 15_000
/** The write-ahead log shrinks back to this after a large transaction. */
const restingLogBytes = 16 * 2 ** 20

/** Opens the store, and brings its tables up to date. With `plugins` null, it leaves them as they are. */
export async function openStore(
  settings: StoreSettings,
  plugins: readonly MigrationOwner[] | null,
  log: Log = createLog(settings.log),
): Promise<Store> {
  const { dataDir } = settings
  try {
    makeFolder(dataDir, 0o700)
    // Changing the journal's mode does not wait for other processes, so openers take turns.
    return await withLock(join(dataDir, 'open.lock'), () => connect(settings, plugins, log))
  } catch (error) {
    if (error instanceof ConfigError) throw error
    const reason = messageOf(error).replace(/\.$/, '')
    throw new ConfigError(`Cannot open the store in ${dataDir}: ${reason}. Choose another folder with --data-dir.`)
  }
}

function connect({ dataDir, durability }: StoreSettings, plugins: readonly MigrationOwner[] | null, log: Log): Store {
  const claim = new MachineClaim(dataDir, (message) => {
    log(message, { level: 'error', event: 'data_folder_lost' })
    sqlite.pragma('query_only = ON')
  })
  const closers = [() => claim.release()]
  const close = (): void => {
    for (const closeOne of closers.splice(0).reverse()) closeOne()
  }
  let sqlite: Sqlite.Database
  try {
    sqlite = new Sqlite(join(dataDir, storeName), { timeout: busyMs })
    const reserve = new Reserve(dataDir, `${sqlite.name}-wal`)
    const room = new Room(sqlite, reserve, log)
    closers.push(
      () => sqlite.close(),
      () => room.close(),
    )
    room.urgently(() => {
      configure(sqlite, isLocal(dataDir))
      if (plugins) migrate(sqlite, [{ id: 'core', migrations: coreMigrations }, ...plugins])
    })
    const commits = new Commits(sqlite, durability, log)
    closers.push(() => commits.close())
    reserve.topUp()
    syncToDisk(dataDir)
    const refusal = (): HostError | undefined =>
      claim.loss ? new HostError('unavailable', claim.loss) : room.isFull() ? diskIsFull() : undefined
    const trouble = (): HostError | undefined => refusal() ?? (reserve.seemsToHaveRoom() ? undefined : diskIsFull())
    return lockingFirst(Object.assign(drizzle(sqlite), { commits, room, refusal, trouble, close }))
  } catch (error) {
    close()
    throw error
  }
}

function configure(sqlite: Sqlite.Database, isOnLocalDisk: boolean): void {
  if (!isOnLocalDisk) useRollbackJournal(sqlite)
  sqlite.pragma('synchronous = FULL')
  // On macOS a plain fsync stops at the drive's cache.
  sqlite.pragma('fullfsync = ON')
  // Lets the file shrink while hosts use it. It has to come before the first page.
  if (sqlite.pragma('page_count', { simple: true }) === 0) sqlite.pragma('auto_vacuum = INCREMENTAL')
  if (isOnLocalDisk) sqlite.pragma('journal_mode = WAL')
  sqlite.pragma(`journal_size_limit = ${restingLogBytes}`)
  sqlite.pragma('foreign_keys = ON')
  // Text that was masked after the fact must not linger in freed pages.
  sqlite.pragma('secure_delete = ON')
  // The first read makes the log and its index, which takes room.
  sqlite.pragma('schema_version')
}

/** A write-ahead log needs memory that is shared through a file, which a network file system cannot keep coherent. */
function useRollbackJournal(sqlite: Sqlite.Database): void {
  // With the file to itself, SQLite folds an earlier log into the store without that memory.
  sqlite.pragma('locking_mode = EXCLUSIVE')
  try {
    sqlite.pragma('journal_mode = TRUNCATE')
  } catch (error) {
    if (!isBusy(error) || !existsSync(`${sqlite.name}-wal`)) throw error
    throw new ConfigError(`An older labhost, or another program, has ${sqlite.name} open. Stop it, and try again.`)
  }
  sqlite.pragma('locking_mode = NORMAL')
}

/** A transaction that reads and only then asks to write cannot wait its turn: it fails if another process wrote. */
function lockingFirst(store: Store): Store {
  const transaction = store.transaction.bind(store)
  store.transaction = (work, config) => transaction(work, { behavior: 'immediate', ...config })
  return store
}

export function storeBytes(dataDir: string): number {
  return sizeOf(join(dataDir, storeName)) + sizeOf(join(dataDir, `${storeName}-wal`))
}
