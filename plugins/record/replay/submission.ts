import { stringifyJson } from '#lib/json'
import { clip } from '#lib/wording'
import type { Manifest } from '../format.ts'
import type { SubmissionReport } from './report.ts'

type Submitted = Pick<NonNullable<Manifest['submission']>, 'task_status' | 'output'>

const maxNamed = 5

export function compareSubmissions(
  recorded: Manifest['submission'],
  replayed: Submitted | null,
): SubmissionReport | null {
  if (!recorded) return null
  const { cell_id, task_status, output } = recorded
  if (!cell_id)
    return {
      cell_id,
      status: 'restored',
      detail: 'It was submitted from outside the cells, so nothing computes it again.',
    }
  if (!replayed) return { cell_id, status: 'missing', detail: 'Nothing was submitted.' }
  const found = [
    ...differences('task_status', task_status, replayed.task_status),
    ...differences('output', output, replayed.output),
  ]
  if (found.length === 0) return { cell_id, status: 'identical', detail: null }
  const more = found.length > maxNamed ? [`${found.length - maxNamed} more differ.`] : []
  return { cell_id, status: 'different', detail: [...found.slice(0, maxNamed), ...more].join(' ') }
}

function differences(path: string, before: unknown, after: unknown): string[] {
  if (isContainer(before) && isContainer(after) && Array.isArray(before) === Array.isArray(after)) {
    const keys = new Set([...Object.keys(before), ...Object.keys(after)])
    return [...keys].flatMap((key) => differences(`${path}.${key}`, before[key], after[key]))
  }
  const shown = (value: unknown): string => (value === undefined ? 'absent' : clip(stringifyJson(value), 100))
  return before === after ? [] : [`${clip(path, 200)} was ${shown(before)}, and is ${shown(after)}.`]
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null
}
