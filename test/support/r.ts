import { expect } from 'vitest'
import { errorOf, printed } from './host.ts'

export const runR = (host, code: string, more = {}) => host.call('kernel.execute', { code, language: 'r', ...more })

/** Runs a cell in R that must end well, and returns what it printed. */
export async function printedByR(host, code: string) {
  const cell = await runR(host, code)
  expect([cell.status, errorOf(cell)], code).toEqual(['ok', undefined])
  return printed(cell)
}

/** Runs cells that must end well. Those that begin with `R:` are in R. */
export async function runAll(host, cells: string[]) {
  for (const code of cells) {
    if (code.startsWith('R:')) await printedByR(host, code.slice(2).trim())
    else expect(errorOf(await host.run(code)), code).toBeUndefined()
  }
}
