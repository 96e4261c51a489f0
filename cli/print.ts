import { Console } from 'node:console'
import { Writable } from 'node:stream'
import { stringifyJson } from '#lib/json'
import { inert } from '#lib/wording'
import type { LogLevel } from '#sdk/settings'
import { createLog, type Log, type LogSettings } from '../core/log.ts'

let jsonLog: Log | undefined
let mask: (text: string) => string = String

/** Says something that is not a result. As text it is always shown, whatever the log's level. */
export function tell(message: string, level: LogLevel = 'info'): void {
  if (jsonLog) jsonLog(message, { level })
  else process.stderr.write(`labhost: ${mask(message)}\n`)
}

/** From now on, what is told or sent to the console follows the log's format, and is masked as the log is. */
export function tellAs(settings: LogSettings, maskKnown: (text: string) => string = String): void {
  mask = maskKnown
  jsonLog = settings.format === 'json' ? createLog(settings, { mask }) : undefined
  // Stdout carries results alone, whatever a config or a plugin logs.
  globalThis.console = new Console(consoleStream('info'), consoleStream('warn'))
}

function consoleStream(level: LogLevel): Writable {
  return new Writable({
    write(chunk, _, done) {
      if (jsonLog) jsonLog(String(chunk).trimEnd(), { level, event: 'console' })
      else process.stderr.write(mask(String(chunk)))
      done()
    },
  })
}

export function printJson(value: unknown): void {
  process.stdout.write(`${stringifyJson(value, undefined, process.stdout.isTTY ? 2 : 0)}\n`)
}

export function printTable(header: string[], rows: (string | number | null)[][]): void {
  const lines = [
    header.map((name) => name.toUpperCase()),
    ...rows.map((row) => row.map((cell) => inert(String(cell ?? '-')))),
  ]
  const widths = header.map((_, column) =>
    lines.reduce((widest, line) => Math.max(widest, line[column]?.length ?? 0), 0),
  )
  const padded = lines.map((line) =>
    line
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  )
  process.stdout.write(`${padded.join('\n')}\n`)
}

type Cell = string | number | null

/** A row for each item. A column is a heading, and the field or the function that fills it. */
export function printList<Item>(items: Item[], columns: Record<string, keyof Item | ((item: Item) => Cell)>): void {
  const cells = Object.values(columns)
  const rowOf = (item: Item): Cell[] =>
    cells.map((cell) => (typeof cell === 'function' ? cell(item) : (item[cell] as Cell)))
  printTable(Object.keys(columns), items.map(rowOf))
}

export function formatTime(epochMs: number): string {
  return new Date(epochMs).toISOString().replace(/\.\d+Z$/, 'Z')
}

export function formatBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10))
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${['B', 'KiB', 'MiB', 'GiB', 'TiB'][power]}`
}
