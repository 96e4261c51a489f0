import type { Output, StoredCell } from 'labhost/plugins/kernel/contract'
import type { CellFacts } from '../format.ts'
import type { History } from './history.ts'

const isJsonType = /^application\/(.*\+)?json$/

interface Details {
  python?: string
  statementsOf?(cellId: string): CellFacts['statements']
}

/** One frame's cells in nbformat 4.5, written a cell at a time. */
export async function* notebookOf(
  history: History,
  frameId: string,
  { python, statementsOf }: Details,
): AsyncIterable<Uint8Array> {
  const metadata = {
    kernelspec: { name: 'python3', display_name: 'Python 3', language: 'python' },
    language_info: { name: 'python', version: python },
  }
  yield Buffer.from(`{\n"nbformat": 4,\n"nbformat_minor": 5,\n"metadata": ${JSON.stringify(metadata)},\n"cells": [`)
  for (const [index, past] of history.cellsOf(frameId).entries()) {
    const cell = history.whole(past)
    if (cell.truncated) history.gaps.add(`The output of ${cell.cell_id} was too long, and only part of it is here.`)
    const seconds = (past.updated_at - past.began_at) / 1000
    const { status, generation } = cell
    const facts = { status, generation, seconds, statements: statementsOf?.(cell.cell_id) }
    yield Buffer.from(`${index > 0 ? ',' : ''}\n${JSON.stringify(notebookCell(cell, facts), null, 1)}`)
  }
  yield Buffer.from('\n]\n}\n')
}

function notebookCell(cell: StoredCell, facts: CellFacts): object {
  const { cell_id, status, generation, execution_count, outputs, notices, ran_by } = cell
  // So the notebook runs on one kernel, whichever languages its cells had.
  const code = cell.language === 'r' ? `%%R\n${cell.code}` : cell.code
  // A cell that was stopped from outside might never end by itself.
  const tag = status === 'error' && generation !== null ? 'raises-exception' : 'skip-execution'
  return {
    cell_type: 'code',
    id: cell_id,
    execution_count,
    metadata: { labhost: { ...facts, notices, ran_by }, ...(status !== 'ok' && { tags: [tag] }) },
    source: code.split(/(?<=\n)/),
    outputs: outputs.map(validOutput),
  }
}

/** A cell can display any JSON under any type, and the format allows that only under JSON's own. */
function validOutput(output: Output): Output {
  if (!('data' in output)) return output
  const isText = (value: unknown): boolean => [value].flat().every((line) => typeof line === 'string')
  const data = Object.entries(output.data).map(([type, value]) => [
    type,
    isJsonType.test(type) || isText(value) ? value : JSON.stringify(value),
  ])
  return { ...output, data: Object.fromEntries(data) }
}
