import { readFileSync, statSync } from 'node:fs'
import { extname } from 'node:path'
import { z } from 'zod'
import { describeIssues } from '#lib/wording'
import { messageOf } from '#sdk/errors'
import { UsageError } from '../exit.ts'
import { splitScript } from './percent.ts'
import { declaredEncoding, decode } from './python-text.ts'

export interface SourceCell {
  code: string
  /** Default: Python. */
  language?: 'r'
  /** The notebook's author tagged it as one that should fail. */
  mayFail: boolean
  inScript?: { line: number; isWhole: boolean }
  /** The marker that says not to run it. */
  skippedBy?: string
}

const maxBytes = 256 * 2 ** 20

const Notebook = z.object({
  nbformat: z.literal(4, 'only format 4 is read; convert it with "jupyter nbconvert --to notebook"').optional(),
  metadata: z.object({ kernelspec: z.object({ language: z.string().optional() }).optional() }).optional(),
  cells: z.array(
    z.object({
      cell_type: z.string(),
      source: z.union([z.string(), z.array(z.string())]),
      metadata: z.object({ tags: z.array(z.string()).optional() }).optional(),
    }),
  ),
})

/** The cells of a notebook or script that have code to run. */
export function readCells(file: string): SourceCell[] {
  const kind = extname(file).toLowerCase()
  if (!['.py', '.r', '.ipynb'].includes(kind))
    throw new UsageError(`${file} is neither a notebook (.ipynb) nor a script (.py or .R).`)
  const bytes = readBytes(file)
  if (kind === '.py') return splitScript(textOf(file, bytes, declaredEncoding(bytes)))
  if (kind === '.r') return rCells(textOf(file, bytes))
  return notebookCells(file, textOf(file, bytes)).filter(({ code }) => code.trim())
}

/** It is one cell, since R shows each value anyway, and the end of a cell would take the device that a plot is on. */
function rCells(script: string): SourceCell[] {
  const code = script.replace(/\r\n?/g, '\n').trimEnd()
  return code ? [{ code, language: 'r', mayFail: false, inScript: { line: 1, isWhole: true } }] : []
}

function readBytes(file: string): Buffer {
  const stats = statSync(file, { throwIfNoEntry: false })
  if (!stats?.isFile()) throw new UsageError(`${file} ${stats ? 'is not a file' : 'does not exist'}.`)
  if (stats.size > maxBytes) throw new UsageError(`${file} is over 256 MiB. Clear its outputs first.`)
  try {
    return readFileSync(file)
  } catch (error) {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}.`)
  }
}

function textOf(file: string, bytes: Buffer, encoding = 'UTF-8'): string {
  try {
    return decode(bytes, encoding)
  } catch (error) {
    throw new UsageError(`Cannot read ${file} as ${encoding} text: ${messageOf(error)}.`)
  }
}

function notebookCells(file: string, text: string): SourceCell[] {
  let json: unknown
  try {
    json = JSON.parse(text)
  } catch (error) {
    throw new UsageError(`${file} is not a notebook, since it is not JSON: ${messageOf(error)}`)
  }
  const { data, error } = Notebook.safeParse(json)
  if (error) throw new UsageError(`${file} is not a notebook. ${describeIssues(error, json, { noun: 'field' })}`)
  const language = data.metadata?.kernelspec?.language || 'python'
  if (!/^(python|r$)/i.test(language))
    throw new UsageError(`${file} is written in ${language}, and labhost runs Python and R.`)
  return data.cells
    .filter(({ cell_type, metadata }) => cell_type === 'code' && !metadata?.tags?.includes('skip-execution'))
    .map(({ source, metadata }) => ({
      code: [source].flat().join(''),
      ...(/^r$/i.test(language) && { language: 'r' as const }),
      mayFail: metadata?.tags?.includes('raises-exception') ?? false,
    }))
}
