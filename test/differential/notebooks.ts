import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { stripVTControlCharacters } from 'node:util'
import { expect } from 'vitest'
import { filesIn, py, runPython, userWith } from './compare.ts'

type Source = string | { source: string; tags: string[] }

export function notebookOf(sources: Source[]): string {
  const cells = sources.map((each, index) => {
    const { source, ...metadata } = typeof each === 'string' ? { source: each } : each
    return {
      cell_type: 'code',
      id: `c${index}`,
      source: source.trimEnd(),
      metadata,
      outputs: [],
      execution_count: null,
    }
  })
  const kernelspec = { name: 'python3', display_name: 'Python 3', language: 'python' }
  return JSON.stringify({ nbformat: 4, nbformat_minor: 5, metadata: { kernelspec }, cells })
}

const runWithNbclient = py`
  import json, sys, jupytext, nbclient
  notebook, failed = jupytext.read(sys.argv[1]), False
  try:
      nbclient.execute(notebook, kernel_name="python3")
  except nbclient.exceptions.CellExecutionError:
      failed = True
  cells = [cell for cell in notebook.cells if cell.get("execution_count")]
  open(sys.argv[2], "w").write(json.dumps({"failed": failed, "cells": cells}))`

/** How a stream is cut into messages, and how a traceback is drawn, are no part of the result. */
function substance(outputs) {
  const textOf = (name) => outputs.flatMap((output) => (output.name === name ? output.text : [])).join('')
  return {
    stdout: stripVTControlCharacters(textOf('stdout')).replaceAll('\r\n', '\n'),
    stderr: textOf('stderr').replace(/\S*ipykernel_\d+/g, ''),
    shown: outputs.flatMap(({ data, ename, evalue }) => data ?? (ename ? `${ename}: ${evalue}` : [])),
  }
}

/** Runs a notebook, or a script that jupytext reads as one, with nbclient and with labhost. */
export async function runBothWays(name: string, content: string) {
  const [plain, hosted] = [0, 1].map(() => userWith({ [name]: content }))
  const result = join(plain.home, 'result.json')
  const [reference, ran] = await Promise.all([
    runPython(plain, ['-c', runWithNbclient, name, result]),
    hosted.labhost(['run', name, '--json']),
  ])
  expect(reference.status, reference.stderr).toBe(0)
  const outcome = (failed, { cells }, { cwd }) => ({
    failed,
    cells: cells.map(({ outputs }) => substance(outputs)),
    files: filesIn(cwd),
  })
  const expected = JSON.parse(readFileSync(result, 'utf8'))
  return {
    plain: outcome(expected.failed, expected, plain),
    hosted: outcome(ran.status !== 0, ran.json(), hosted),
    stderr: ran.stderr,
  }
}
