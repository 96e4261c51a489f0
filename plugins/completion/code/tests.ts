import { setImmediate } from 'node:timers/promises'
import { stripVTControlCharacters } from 'node:util'
import type { BashEvidence, Receipt } from 'labhost/plugins/bash/contract'
import { isFinished, type Kernels, type StoredCell, stdoutOf } from 'labhost/plugins/kernel/contract'
import { clip } from '#lib/wording'
import { type Call, HostError } from '#sdk'
import type { CodeEvidence } from '../contract.ts'

type Test = CodeEvidence['tests'][number]

interface Scope {
  call: Call
  bash: BashEvidence
  kernels: Kernels
  submittedAt: number
  branchedAt: number
}

const failureSigns = [
  /Traceback \(most recent call last\)|\bFAILED\b|AssertionError/,
  /(?<![\w.])0*[1-9]\d* +(?:failed|errors?)\b/i,
  /(?<!expected )\b(?:failures|errors)=0*[1-9]\d*/,
]
/** Before Python 3.12, unittest exits with 0 when it finds no test. */
const noTests = /^Ran 0 tests\b|\bno tests ran\b/m

/** The words by which a test runner's output shows a failure. */
export function failureSignIn(output: string): string | undefined {
  const text = stripVTControlCharacters(output)
  return failureSigns.map((sign) => sign.exec(text)?.[0]).find(Boolean)
}

/** The verdict comes from the stored cell and its receipt alone. Throws the reason why the test does not count. */
export async function checkTest(
  { command, producing_cell_id }: Pick<Test, 'command' | 'producing_cell_id'>,
  scope: Scope,
): Promise<Test & { ended_at: number }> {
  const { call, bash, kernels } = scope
  const refusal = (reason: string): HostError => new HostError('failed', `"${clip(command, 200)}" ${reason}`)

  const hiding = bash.howFailureCanHide(command)
  if (hiding) throw refusal(`could hide a failure, since it has ${hiding}. Run one command, or join several with &&.`)
  const cell = kernels.cell(call.session.id, producing_cell_id)
  if (!cell) throw refusal(`never ran: this session has no cell "${producing_cell_id}". kernel.cells lists them.`)
  if (!isFinished(cell.status)) throw refusal(`is in a cell that has not ended. Submit from a later cell.`)
  if (cell.status !== 'ok') throw refusal(`did not pass: its cell ended with the status "${cell.status}".`)

  const receipt = bash.receipts(call.session, cell.cell_id, command).at(-1)
  if (!receipt) throw refusal(`never ran: ${cell.cell_id} has no receipt from host.bash for this exact command.`)
  const failure = failureOf(receipt) ?? printedFailure(cell)
  if (failure) throw refusal(`did not pass: ${failure}.`)
  if (cell.truncated) throw refusal('is in a cell whose output was cut, so its verdict cannot be read. Print less.')
  if (receipt.created_at <= scope.submittedAt) throw refusal('ran before the last accepted submission. Run it again.')
  if (receipt.created_at <= scope.branchedAt)
    throw refusal('ran before a fork or a revert, not on this branch. Run it again.')

  const latest = await latestRun(receipt, command, scope)
  const laterFailure = failureOf(latest)
  if (laterFailure) throw refusal(`failed when ${latest.action_id} ran it again: ${laterFailure}.`)
  const { receipt_id, created_at } = receipt
  return { command, producing_cell_id, receipt_id, attested_by: 'kernel', ended_at: created_at }
}

function failureOf({ status, exit_code, stdout_preview, stderr_preview }: Receipt): string | undefined {
  if (status !== 'completed') return `it ended as "${status}"`
  if (exit_code !== 0) return `it exited with ${exit_code}`
  if (noTests.test(`${stdout_preview}\n${stderr_preview}`)) return 'it ran no tests'
  const sign = failureSignIn(stdout_preview)
  return sign && `it printed "${sign}"`
}

function printedFailure(cell: StoredCell): string | undefined {
  const sign = failureSignIn(stdoutOf(cell))
  return sign && `its cell printed "${sign}"`
}

/** An old pass must not stand in for tests that have failed since. */
async function latestRun(cited: Receipt, command: string, { call, bash, kernels }: Scope): Promise<Receipt> {
  let latest = cited
  for (const { cell_id } of kernels.cells(call.session.id)) {
    const run = bash.receipts(call.session, cell_id, command).at(-1)
    if (run?.workdir === cited.workdir && run.created_at > latest.created_at) latest = run
    await setImmediate()
  }
  return latest
}
