import { spawn } from 'node:child_process'
import { createRequire } from 'node:module'
import { extname } from 'node:path'
import { text } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'
import { setImmediate as yieldToOthers } from 'node:timers/promises'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { sql } from 'drizzle-orm'
import pLimit from 'p-limit'
import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'
import type { Context } from '../context.ts'
import type { QueryRow } from '../contract.ts'
import type { Answer, Batch, Query, Rows, Setup, Value } from './protocol.ts'
import { queryTablesOf, type Table } from './tables.ts'

const queriesAtOnce = 4
const batchRows = 200

/**
 * Runs users' SQL. better-sqlite3 can neither vet a statement's tables nor be interrupted, so each query gets
 * a process that can be killed, and a database in memory that holds only what its caller may read.
 */
export class Queries {
  readonly #context: Context
  readonly #tables: Map<string, Table>
  readonly #inTurn = pLimit(queriesAtOnce)

  constructor(context: Context) {
    this.#context = context
    this.#tables = queryTablesOf(context)
  }

  schema(): Record<string, string[]> {
    return Object.fromEntries([...this.#tables].map(([name, { columns }]) => [name, Object.keys(columns)]))
  }

  run(call: Call, query: Query): Promise<Rows> {
    return this.#inTurn(async () => {
      call.signal.throwIfAborted()
      const env = { ...this.#context.settings.env, NODE_OPTIONS: '' }
      const child = spawn(process.execPath, commandLine(), { env, signal: call.signal, killSignal: 'SIGKILL' })
      // A process that fails to start, or is cancelled, gives no answer, which is reported below.
      child.on('error', () => {})
      try {
        const fed = pipeline(this.#lines(call, query), child.stdin).catch(ignoreClosedPipe)
        const [printed, log] = await Promise.all([text(child.stdout), text(child.stderr), fed])
        call.signal.throwIfAborted()
        return rowsIn(printed, log)
      } finally {
        child.kill('SIGKILL')
      }
    })
  }

  async *#lines(call: Call, query: Query): AsyncGenerator<string> {
    const { db, options } = this.#context
    const tables = Object.fromEntries([...this.#tables].map(([name, { columns }]) => [name, columns]))
    // SQL cannot reach a table without spelling its name.
    const named = [...this.#tables].filter(([name]) => query.sql.toLowerCase().includes(name))
    const sources = named.flatMap(([name, table]) => ('source' in table ? [[name, table.source(call)]] : []))
    const { file } = db.get<{ file: string }>(sql`PRAGMA database_list`)
    yield line({ ...query, tables, storeFile: file, sources: Object.fromEntries(sources), limits: options })
    for (const [name, table] of named) {
      if ('source' in table) continue
      const columns = Object.keys(table.columns)
      const rows: Value[][] = []
      for (const row of await table.rows({ db, call })) {
        if (rows.push(columns.map((column) => row[column] ?? null)) < batchRows) continue
        yield line([name, rows.splice(0)])
        await yieldToOthers()
      }
      yield line([name, rows])
    }
  }
}

export function asRecords({ columns, rows }: Rows): QueryRow[] {
  const repeated = columns.find((name, index) => columns.indexOf(name) !== index)
  if (repeated !== undefined)
    throw new HostError('invalid_input', `Two columns are named "${clip(repeated, 100)}". Rename one with AS.`)
  return rows.map((row) => Object.fromEntries(columns.map((name, index) => [name, row[index] ?? null])))
}

function commandLine(): string[] {
  const extension = extname(fileURLToPath(import.meta.url))
  const program = fileURLToPath(new URL(`child${extension}`, import.meta.url))
  if (extension === '.js') return [program]
  return ['--import', pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href, program]
}

/** Node 24's readline also breaks at the two Unicode separators, which JSON leaves as they are. */
function line(message: Setup | Batch): string {
  return `${JSON.stringify(message).replaceAll('\u2028', '\\u2028').replaceAll('\u2029', '\\u2029')}\n`
}

/** A process that has stopped reading says why in its answer. */
function ignoreClosedPipe(error: NodeJS.ErrnoException): void {
  if (!['EPIPE', 'ECONNRESET', 'ERR_STREAM_PREMATURE_CLOSE', 'ERR_STREAM_DESTROYED'].includes(error.code ?? ''))
    throw error
}

function rowsIn(printed: string, log: string): Rows {
  if (!printed.endsWith('\n'))
    throw new HostError('failed', `The query's process ended without an answer. ${log.slice(-500)}`.trim())
  const answer: Answer = JSON.parse(printed)
  if ('error' in answer) throw new HostError(answer.error.code, answer.error.message)
  return answer
}
