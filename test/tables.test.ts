import Sqlite from 'better-sqlite3'
import { getTableColumns, getTableName, is } from 'drizzle-orm'
import { SQLiteTable } from 'drizzle-orm/sqlite-core'
import { expect, test } from 'vitest'
import { coreMasks } from '../core/store/mask-stored.ts'
import { migrate } from '../core/store/migrate.ts'
import { coreMigrations } from '../core/store/tables.ts'
import { plugins } from './support/declarations.ts'

const store = new Sqlite(':memory:')
migrate(store, [{ id: 'core', migrations: coreMigrations }, ...plugins])
const modules = import.meta.glob(['../core/store/tables.ts', '../plugins/*/tables.ts'], { eager: true })
const declared = Object.values(modules).flatMap((exported) =>
  Object.values(exported).filter((it) => is(it, SQLiteTable)),
)
const columnsOf = (table: string) => store.prepare('SELECT * FROM pragma_table_info(?)').all(table)

test.for(declared.map((table) => [getTableName(table), table]))(
  '%s is declared as its migrations make it',
  ([name, table]) => {
    const made = columnsOf(name).map(({ name, type }) => `${name} ${type.toLowerCase()}`)
    const columns = Object.values(getTableColumns(table)).map((column) => `${column.name} ${column.getSQLType()}`)
    expect(made).toEqual(expect.arrayContaining(columns))
  },
)

/** Ids, digests and words of the host's own. */
const neverFreeText = /^(id|status|kind|type|scope|user|project|checksum|stamp)$|_id$|sha256$/

/** The other text columns. They hold the host's own words, or names that it acts on, which masking would break. */
const unmasked = {
  approvals: 'method fingerprint scopes process decided_by',
  audit: 'method caller surface effect error_code result_shape',
  completion_submissions: 'task_status',
  data_copies: 'file holders',
  data_edges: 'basis',
  data_receipts: 'version_ids',
  delegation_children: 'stop_reason',
  deleted_sessions: 'name',
  endpoints: 'name',
  frames: 'policy',
  granted_domains: 'domain',
  kernel_cells: 'language ran_by',
  llm_partial_batches: 'cut_short',
  llm_usage: 'model',
  mcp_saved_calls: 'server tool',
  migrations: 'owner',
  processes: 'description rules',
  progress_reviews: 'verdict',
  protein_design_attempts: 'tool run_mode',
  provenance_uses: 'access',
  remote_allocations: 'ended_because',
  remote_capabilities: 'alias capability',
  remote_jobs: 'key fingerprint target scheduler remote_dir resources inputs patterns produced tasks cluster',
  reservations: 'process',
  restore_snapshots: 'names definitions',
  rules: 'method target decision created_by',
  science_budgets: 'host',
  science_canary_results: 'connector result',
  session_states: 'revert',
  sessions: 'name mode workspace owner remote',
  skills_drafts: 'name',
  skills_files: 'path',
  skills_versions: 'owner name action digest',
  tokens: 'label issuer',
  waiting_notices: 'reader',
}

test('each text column is masked, or is known not to need it', () => {
  const masked = [...coreMasks, ...plugins.flatMap(({ masks = [] }) => masks)].flatMap(({ table, columns }) =>
    columns.map((column) => `${getTableName(table)}.${column}`),
  )
  const tables = store.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'").pluck().all()
  const rest = tables.flatMap((table) => {
    const names = columnsOf(table).flatMap(({ name, type }) =>
      type === 'TEXT' && !neverFreeText.test(name) ? name : [],
    )
    const left = names.filter((name) => !masked.includes(`${table}.${name}`))
    return left.length > 0 ? [[table, left.join(' ')]] : []
  })
  expect(Object.fromEntries(rest), "Add a new column to its plugin's masks.").toEqual(unmasked)
})
