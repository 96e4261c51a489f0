// The statements behind a file, as a script for `labhost run`.
import { posix } from 'node:path'
import { getOrSet } from '#lib/maps'
import { generationOf, type Step } from './steps.ts'

export type Statement = Step & { code: string }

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

/** Cells stay apart, since the end of one closes its figures. Each holds the statements of one language. */
function groupsOf(statements: Statement[]): Statement[][] {
  const groups: Statement[][] = []
  for (const statement of statements) {
    const before = groups.at(-1)?.at(-1)
    const isSameCell = before?.cell_id === statement.cell_id && before.language === statement.language
    if (isSameCell && !standsAlone(before) && !standsAlone(statement)) groups.at(-1)?.push(statement)
    else groups.push([statement])
  }
  return groups
}

function codeOf(group: Statement[]): string {
  return [...(group[0]?.language === 'r' ? ['%%R'] : []), ...group.map(({ code }) => code)].join('\n')
}

/** Some of one cell's statements, as a cell again. Only `%%R` has both languages, and it passes variables itself. */
export function cellOf(statements: Statement[]): string {
  if (statements.every(({ language }) => !language)) return codeOf(statements)
  const options = statements.flatMap(({ language, code }) => (language ? [] : code.replace(/^%R /, '')))
  return [['%%R', ...options].join(' '), ...statements.flatMap(({ language, code }) => (language ? code : []))].join(
    '\n',
  )
}

/** `written` are the files that the script makes. */
export function scriptOf(statements: Statement[], written: (string | null | undefined)[]): string {
  const lines = groupsOf(statements).map(
    (group) =>
      `\n# %% ${group[0]?.cell_id}${group.some(hasFailed) ? ' tags=["raises-exception"]' : ''}\n${codeOf(group)}`,
  )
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
