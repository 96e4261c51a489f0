import { hash } from 'node:crypto'
import { dirname } from 'node:path'
import type Sqlite from 'better-sqlite3'
import { isBusy } from '#lib/lock'
import { ConfigError, messageOf } from '../../sdk/errors.ts'
import type { Migration } from '../../sdk/plugin.ts'

export interface MigrationOwner {
  id: string
  migrations?: readonly Migration[]
}

interface Step {
  owner: string
  version: number
  script: Migration
}

/** Brings every owner's tables up to date, all or nothing, and then their files. Owners not named keep their data. */
export function migrate(sqlite: Sqlite.Database, owners: readonly MigrationOwner[]): void {
  const pending = pendingSteps(sqlite, owners)
  if (pending.length === 0) return
  // A new store has no files yet.
  const isNew = !hasLedger(sqlite)
  const movesFiles = ({ script }: Step): boolean => !isNew && typeof script !== 'string'
  if (pending.some(movesFiles)) requireAlone(sqlite)
  const applyAll = sqlite.transaction(() => {
    sqlite.exec(`CREATE TABLE IF NOT EXISTS migrations (
      owner TEXT NOT NULL, version INTEGER NOT NULL, checksum TEXT NOT NULL,
      PRIMARY KEY (owner, version))`)
    // Asked again under the write lock: another process may have got here first.
    for (const step of pendingSteps(sqlite, owners)) if (!movesFiles(step)) apply(sqlite, step)
  })
  applyAll.immediate()
  // Files move only now, when the ledger makes an older labhost refuse the folder.
  for (const step of pending.filter(movesFiles)) apply(sqlite, step)
}

function apply(sqlite: Sqlite.Database, { owner, version, script }: Step): void {
  try {
    if (typeof script === 'string') sqlite.exec(script)
    else script(dirname(sqlite.name))
  } catch (error) {
    const state = typeof script === 'string' ? 'the store is unchanged' : 'goes on at the next start'
    throw new ConfigError(`Migration ${version} of "${owner}" failed, and ${state}: ${messageOf(error)}`, {
      cause: error,
    })
  }
  sqlite.prepare('INSERT INTO migrations VALUES (?, ?, ?)').run(owner, version, checksum(script))
}

/** An older host or a backup would miss the files that move under it. No exclusive lock is given beside one. */
function requireAlone(sqlite: Sqlite.Database): void {
  // Its readers wait behind this, so it gives up soon.
  const patience = sqlite.pragma('busy_timeout', { simple: true })
  sqlite.exec('PRAGMA busy_timeout = 2000; PRAGMA locking_mode = EXCLUSIVE')
  try {
    sqlite.exec('BEGIN EXCLUSIVE; COMMIT')
  } catch (error) {
    if (!isBusy(error)) throw error
    throw new ConfigError(
      `The data folder needs an upgrade, and an older labhost, a backup or another program has ${sqlite.name} open. ` +
        'Nothing was changed. Stop it, and try again.',
    )
  } finally {
    sqlite.exec(`PRAGMA busy_timeout = ${patience}; PRAGMA locking_mode = NORMAL`)
  }
}

function hasLedger(sqlite: Sqlite.Database): boolean {
  return sqlite.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'migrations'").get() !== undefined
}

function pendingSteps(sqlite: Sqlite.Database, owners: readonly MigrationOwner[]): Step[] {
  const ledger = hasLedger(sqlite)
    ? sqlite.prepare<[string], [number, string]>('SELECT version, checksum FROM migrations WHERE owner = ?').raw()
    : null
  return owners.flatMap(({ id, migrations = [] }) => {
    const applied = new Map(ledger?.all(id))
    const format = Math.max(0, ...applied.keys())
    if (format > migrations.length) {
      throw new ConfigError(
        `The store was written by a newer version of "${id}" (format ${format}; this one ` +
          `knows ${migrations.length}). It is untouched. Upgrade, or use another --data-dir.`,
      )
    }
    const steps = migrations.map((script, index) => ({ owner: id, version: index + 1, script }))
    const edited = steps.find(
      ({ version, script }) => applied.has(version) && applied.get(version) !== checksum(script),
    )
    if (edited) {
      throw new ConfigError(
        `Migration ${edited.version} of "${id}" was edited after it was applied. ` +
          'Restore it, and append a new migration instead.',
      )
    }
    return steps.filter(({ version }) => !applied.has(version))
  })
}

/** Blind to spacing, so that reformatting a plugin does not lock its users out. A function's text changes with its build. */
function checksum(script: Migration): string {
  return typeof script === 'string' ? hash('sha256', script.replace(/\s+/g, '')) : 'function'
}
