import { inert } from '#lib/wording'
import { type ArtifactReport, hasFailed, type Report } from '../plugins/record/replay/report.ts'
import { printTable } from './print.ts'

const origins: Record<ArtifactReport['origin'], string> = {
  cell: '',
  call: 'From the tape.',
  agent: 'From a child agent, which is not run again.',
  given: 'An input.',
}
const maxIdenticalShown = 50
const maxPackagesShown = 20

/** A file that was saved is there once. */
function resultsOf({ files, artifacts, submission }: Report): { name: string; status: string; detail: string }[] {
  const listed = new Set(files.map(({ path, recorded_sha256, status }) => `${recorded_sha256} ${status} ${path}`))
  return [
    ...artifacts
      .filter(({ path, recorded_sha256, status }) => !listed.has(`${recorded_sha256} ${status} ${path}`))
      .map(({ filename, status, detail, origin }) => ({ name: filename, status, detail: detail ?? origins[origin] })),
    ...files.map(({ path, status, detail }) => ({ name: path, status, detail: detail ?? '' })),
    ...(submission ? [{ name: '(the submission)', status: submission.status, detail: submission.detail ?? '' }] : []),
  ]
}

export function printReport(report: Report): void {
  const { cells, drift, parting, missing, packages, notes } = report
  const results = resultsOf(report)
  const shown = results.length > maxIdenticalShown ? results.filter(({ status }) => status !== 'identical') : results
  if (shown.length > 0)
    printTable(
      ['result', 'status', 'detail'],
      shown.map(({ name, status, detail }) => [name, status, detail]),
    )
  const lines = [
    ...(parting ? [`The runs first part in cell ${parting.number}. ${parting.reason}`] : []),
    ...(parting?.code?.split('\n').map((line) => `    ${line}`) ?? []),
    ...drift.map(({ message }) => message),
    ...cells
      .filter(hasFailed)
      .map(
        ({ number, replayed, error }) => `Cell ${number} had succeeded, and now ended as ${replayed}. ${error ?? ''}`,
      ),
    ...cells.flatMap(({ number, printed }) => (printed ? `Cell ${number} printed something else. ${printed}` : [])),
    ...packages
      .slice(0, maxPackagesShown)
      .map(({ name, recorded, replayed }) => `${name} was ${recorded}, and is ${replayed ?? 'not installed'} here.`),
    ...(packages.length > maxPackagesShown ? [`${packages.length - maxPackagesShown} more packages differ.`] : []),
    ...missing.map((line) => `Missing. ${line}`),
    ...notes,
  ]
  for (const line of lines) process.stdout.write(`${inert(line.trimEnd())}\n`)
}

export function summaryOf(report: Report): string {
  const { status, cells, drift, missing } = report
  const results = resultsOf(report)
  const count = (wanted: string): number => results.filter((each) => each.status === wanted).length
  const restored = count('restored') > 0 ? ` Restored from the crate, and so not compared: ${count('restored')}.` : ''
  if (status === 'identical') return `Every result that the cells make is identical: ${count('identical')}.${restored}`
  if (status === 'nothing_compared')
    return `Nothing was compared: the cells ran, but wrote no file and submitted nothing.${restored}`
  if (status === 'unchecked')
    return `The replay could not be checked: ${missing.length > 0 ? 'something that the cells need is missing' : 'a result has no checksum'}.`
  return (
    `The replay differs. Results: ${count('identical')} identical, ${count('different')} different, ` +
    `${count('missing')} missing. Calls that drifted: ${drift.length}. Cells that now fail: ${cells.filter(hasFailed).length}.`
  )
}
