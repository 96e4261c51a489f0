// The statements behind a file, as a script for `labhost run`.
import { posix } from 'node:path'
import { getOrSet } from '#lib/maps'
import { generationOf, type Step } from './steps.ts'

type Statement = Step & { code: string }

/** Each kernel's stay together, since two kernels may use one name. A kernel comes after those whose files it read. */
export function statementsOf(steps: Step[]): Statement[] {
  const byKernel = new Map<string, Step[]>()
  for (const step of steps) getOrSet(byKernel, `${step.frame_id} ${generationOf(step.id)}`, () => []).push(step)
  const end = (some: Step[]): number => some.reduce((last, { position }) => Math.max(last, position), 0)
  return [...byKernel.values()]
    .sort((a, b) => end(a) - end(b))
    .flatMap((some) => some.sort((a, b) => a.id - b.id))
    .filter((step): step is Statement => step.code !== null)
}

/** Cells stay apart, since the end of one closes its figures. `written` are the files that the script makes. */
export function scriptOf(statements: Statement[], written: (string | null | undefined)[]): string {
  const lines = statements.flatMap((statement, index) => {
    const before = statements[index - 1]
    const isSameCell = before?.cell_id === statement.cell_id && !standsAlone(before) && !standsAlone(statement)
    if (isSameCell) return statement.code
    return `\n# %% ${statement.cell_id}${hasFailed(statement) ? ' tags=["raises-exception"]' : ''}\n${statement.code}`
  })
  const folders = new Set(written.flatMap((path) => (path && !path.startsWith('/') ? posix.dirname(path) : [])))
  folders.delete('.')
  const making = [...folders].map((folder) => `os.makedirs(${JSON.stringify(folder)}, exist_ok=True)`)
  const preamble = making.length > 0 ? ['import os', ...making] : []
  return lines.length > 0 ? `${[...preamble, ...lines].join('\n').trimStart()}\n` : ''
}

function hasFailed({ marks }: Statement): boolean {
  return marks.includes('failed')
}

function standsAlone(statement: Statement): boolean {
  return hasFailed(statement) || statement.code.startsWith('%%')
}
