// The process in which one query runs.
import { createInterface } from 'node:readline'
import { Worker } from 'node:worker_threads'
import Sqlite from 'better-sqlite3'
import { HostError } from '#sdk/errors'
import { copyFromStore, type Instruction } from './copy.ts'
import type { Answer, Batch, Rows, Setup, Value } from './protocol.ts'

/** The main thread is deaf while SQLite works. This one ends the process, even if the host has died. */
const watchdogSource = `
  const { workerData: { limits, tooSlow, tooLarge } } = require('node:worker_threads')
  function die(error) {
    try { require('node:fs').writeSync(1, JSON.stringify({ error }) + '\\n') }
    finally { process.kill(process.pid, 'SIGKILL') }
  }
  setInterval(() => process.memoryUsage.rss() > limits.queryMemoryBytes && die(tooLarge), 20)
  setTimeout(die, limits.querySeconds * 1000, tooSlow)`

function startWatchdog({ limits }: Setup): Worker {
  const advice = 'Narrow it, or check that its recursion ends.'
  const tooSlow = { code: 'timeout', message: `The query was stopped after ${limits.querySeconds} s. ${advice}` }
  const tooLarge = {
    code: 'too_large',
    message: `The query was stopped at ${limits.queryMemoryBytes} bytes of memory. ${advice}`,
  }
  return new Worker(watchdogSource, { eval: true, execArgv: [], workerData: { limits, tooSlow, tooLarge } })
}

function createDatabase({ tables }: Setup): Sqlite.Database {
  const db = new Sqlite(':memory:')
  db.pragma('temp_store = MEMORY')
  for (const [name, columns] of Object.entries(tables))
    db.exec(`CREATE TABLE "${name}" (${Object.entries(columns).map(([column, type]) => `"${column}" ${type}`)})`)
  db.function('regexp', { deterministic: true }, (pattern, text) =>
    text === null ? null : Number(new RegExp(String(pattern).replace(/^\(\?i\)/, ''), 'im').test(String(text))),
  )
  return db
}

function insert(db: Sqlite.Database, [table, rows]: Batch): void {
  if (!rows[0]) return
  const statement = db.prepare(`INSERT INTO "${table}" VALUES (${rows[0].map(() => '?')})`)
  for (const row of rows) statement.run(row.map(toSql))
}

function select(db: Sqlite.Database, setup: Setup): Rows {
  const { sql, params = [], limit = Number.POSITIVE_INFINITY, limits } = setup
  const bound = Array.isArray(params)
    ? params.map(toSql)
    : Object.fromEntries(Object.entries(params).map(([name, value]) => [name, toSql(value)]))
  const keyword = /^(?:\s|--[^\n]*\n|\/\*(?:(?!\*\/).)*\*\/)*(\w*)/s.exec(sql)?.[1] ?? ''
  const statement = /^(select|with|values)$/i.test(keyword) ? db.prepare(sql) : undefined
  if (!statement?.readonly) throw new HostError('denied', 'query is read-only: it runs one SELECT, and nothing else.')
  const program = compile(db, sql, bound)
  if (readsCatalogue(db, program)) throw unreadable("SQLite's catalogue", setup)
  load(db, program, setup)

  const rows: Value[][] = []
  let bytes = 0
  for (const found of limit === 0 ? [] : statement.raw().safeIntegers().iterate(bound)) {
    const row = (found as unknown[]).map(fromSql)
    bytes += Buffer.byteLength(JSON.stringify(row))
    if (rows.push(row) > limits.queryRows || bytes > limits.queryResultBytes) {
      const most = `${limits.queryRows} rows or ${limits.queryResultBytes} bytes`
      throw new HostError('too_large', `The result is over ${most}. Give a limit, or select less.`)
    }
    if (rows.length === limit) break
  }
  return { columns: statement.columns().map(({ name }) => name), rows }
}

/** In the compiled program, every alias, view and spelling has been resolved. */
function compile(db: Sqlite.Database, sql: string, bound: unknown): Instruction[] {
  return db.prepare(`EXPLAIN ${sql}`).all(bound) as Instruction[]
}

function load(db: Sqlite.Database, program: Instruction[], setup: Setup): void {
  try {
    db.transaction(copyFromStore)(db, program, setup)
  } catch (error) {
    throw new HostError('unavailable', `The store could not be read: ${(error as Error).message}. Try again.`)
  }
  db.pragma('query_only = ON')
}

function readsCatalogue(db: Sqlite.Database, program: Instruction[]): boolean {
  const jsonFunctions = compile(db, "SELECT 1 FROM json_each('[]'), json_tree('[]')", []).map(({ p4 }) => p4)
  const cataloguePage = 1
  return program.some(({ opcode, p2, p4 }) =>
    opcode === 'VOpen' ? !jsonFunctions.includes(p4) : opcode === 'OpenRead' && p2 === cataloguePage,
  )
}

function unreadable(what: string, { tables }: Setup): HostError {
  return new HostError('denied', `query cannot read ${what}. Its tables are: ${Object.keys(tables).join(', ')}.`)
}

/** better-sqlite3 would bind every number as a real, and no boolean at all. */
function toSql(value: Value): unknown {
  return typeof value === 'boolean' || Number.isSafeInteger(value) ? BigInt(value as number) : value
}

/** What JSON cannot hold exactly becomes text. */
function fromSql(value: unknown): Value {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : String(value)
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value)
  return Buffer.isBuffer(value) ? value.toString('hex') : (value as Value)
}

function answer(db: Sqlite.Database, setup: Setup): Answer {
  try {
    return select(db, setup)
  } catch (error) {
    const message = (error as Error).message.slice(0, 500)
    const table = /^no such table: (.*)/s.exec(message)?.[1]
    const refusal = table ? unreadable(`"${table}"`, setup) : error
    if (refusal instanceof HostError) return { error: { code: refusal.code, message: refusal.message } }
    return { error: { code: 'invalid_input', message: `The query failed: ${message}.` } }
  }
}

const lines = createInterface(process.stdin)[Symbol.asyncIterator]()
const setup: Setup = JSON.parse((await lines.next()).value)
const watchdog = startWatchdog(setup)
const db = createDatabase(setup)
for await (const line of lines) insert(db, JSON.parse(line))
const found = answer(db, setup)
await watchdog.terminate()
process.stdout.write(`${JSON.stringify(found)}\n`)
