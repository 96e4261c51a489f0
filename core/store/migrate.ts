import { hash } from 'node:crypto'
import type Sqlite from 'better-sqlite3'
import { ConfigError, messageOf } from '../../sdk/errors.ts'

export interface MigrationOwner {
  id: string
  migrations?: readonly string[]
}

interface Step {
  owner: string
  version: number
  script: string
}

/** Brings every owner's tables up to date, all or nothing. Owners not named keep their data. */
export function migrate(sqlite: Sqlite.Database, owners: readonly MigrationOwner[]): void {
  if (pendingSteps(sqlite, owners).length === 0) return
  const applyAll = sqlite.transaction(() => {
    sqlite.exec(`CREATE TABLE IF NOT EXISTS migrations (
      owner TEXT NOT NULL, version INTEGER NOT NULL, checksum TEXT NOT NULL,
      PRIMARY KEY (owner, version))`)
    // Asked again under the write lock: another process may have got here first.
    for (const step of pendingSteps(sqlite, owners)) apply(sqlite, step)
  })
  applyAll.immediate()
}

function apply(sqlite: Sqlite.Database, { owner, version, script }: Step): void {
  try {
    sqlite.exec(script)
  } catch (error) {
    const failure = `Migration ${version} of "${owner}" failed, and the store is unchanged: ${messageOf(error)}`
    throw new ConfigError(failure, { cause: error })
  }
  sqlite.prepare('INSERT INTO migrations VALUES (?, ?, ?)').run(owner, version, checksum(script))
}

function pendingSteps(sqlite: Sqlite.Database, owners: readonly MigrationOwner[]): Step[] {
  const hasLedger = sqlite.prepare("SELECT 1 FROM sqlite_schema WHERE name = 'migrations'").get()
  const ledger = hasLedger
    ? sqlite.prepare<[string], string>('SELECT checksum FROM migrations WHERE owner = ? ORDER BY version').pluck()
    : null

  return owners.flatMap(({ id, migrations = [] }) => {
    const applied = ledger?.all(id) ?? []
    if (applied.length > migrations.length) {
      throw new ConfigError(
        `The store was written by a newer version of "${id}" (format ${applied.length}; this one ` +
          `knows ${migrations.length}). It is untouched. Upgrade, or use another --data-dir.`,
      )
    }
    const steps = migrations.map((script, index) => ({ owner: id, version: index + 1, script }))
    const edited = steps.find(({ script }, index) => applied[index] && applied[index] !== checksum(script))
    if (edited) {
      throw new ConfigError(
        `Migration ${edited.version} of "${id}" was edited after it was applied. ` +
          'Restore it, and append a new migration instead.',
      )
    }
    return steps.slice(applied.length)
  })
}

/** Blind to spacing, so that reformatting a plugin does not lock its users out. */
function checksum(script: string): string {
  return hash('sha256', script.replace(/\s+/g, ''))
}
