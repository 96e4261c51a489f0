import { isUtf8 } from 'node:buffer'
import { once } from 'node:events'
import { resolve } from 'node:path'
import { inert } from '#lib/wording'
import { withOrigin } from '../../plugins/kernel/script.ts'
import { UsageError } from '../exit.ts'
import { tell } from '../print.ts'
import { readCells, type SourceCell } from './read-cells.ts'

const maxStdinBytes = 2 ** 20
const stdinWaitMs = 5000

const readsStdin = /\bsys\.stdin\b|\bimport\b.*\bstdin\b|(?<![\w.])input\(|\bfileinput\b|\/dev\/stdin|\bopen\(0\b/
const readsVariable = /\b(?:environ(?:\.get\(|\[)|getenv\()\s*["'](\w+)["']/g

export async function cellsToRun(file: string, args: string[], keepGoing = false): Promise<SourceCell[]> {
  const cells = readCells(file)
  if (cells.length === 0) tell(`${file} has no code to run.`)
  if (/\.ipynb$/i.test(file)) {
    if (args.length > 0) throw new UsageError(`Only a script takes arguments, and ${file} is a notebook.`)
    return cells
  }
  for (const { skippedBy, inScript } of cells)
    if (skippedBy) tell(`The cell at line ${inScript?.line} is skipped, as its marker asks: ${inert(skippedBy)}`)
  return asScript(
    cells.filter(({ skippedBy }) => !skippedBy),
    [file, ...args],
    keepGoing,
  )
}

/** Adds to a script's cells what the kernel needs to run them as `python` would. */
async function asScript(
  cells: SourceCell[],
  argv: [file: string, ...args: string[]],
  keepGoing: boolean,
): Promise<SourceCell[]> {
  const script = cells.map(({ code }) => code).join('\n')
  const named = new Set([...script.matchAll(readsVariable)].map(([, name = '']) => name))
  const variables = [...named].filter((name) => name in process.env)
  const start = {
    stdin: readsStdin.test(script) ? await readStdin() : undefined,
    variables: variables.length > 0 ? variables : undefined,
  }
  return cells.map((cell, index) => ({
    ...cell,
    code: withOrigin(cell.code, {
      file: resolve(argv[0]),
      argv,
      line: cell.inScript?.line ?? 1,
      is_whole: cell.inScript?.isWhole,
      is_last: index === cells.length - 1,
      may_fail: keepGoing || cell.mayFail,
      ...(index === 0 && start),
    }),
  }))
}

/** It is read ahead, since it goes into the record. Undefined if nobody is writing to it. */
async function readStdin(): Promise<string | undefined> {
  const { stdin } = process
  if (stdin.isTTY) return undefined
  const signal = AbortSignal.timeout(stdinWaitMs)
  if (!(await once(stdin, 'readable', { signal }).catch(() => false))) return void stdin.destroy()

  const remedy = 'Put it in a file, and pass its path.'
  const chunks: Buffer[] = []
  let size = 0
  for await (const chunk of stdin) {
    size += chunk.length
    if (size > maxStdinBytes) throw new UsageError(`The script's stdin is over 1 MiB. ${remedy}`)
    chunks.push(chunk)
  }
  const bytes = Buffer.concat(chunks)
  if (!isUtf8(bytes)) throw new UsageError(`The script's stdin is not UTF-8 text. ${remedy}`)
  return bytes.toString()
}
