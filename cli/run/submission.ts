import { inert } from '#lib/wording'
import type { SessionHandle } from '#sdk'
import { hasCode } from '#sdk/error-codes'
import { messageOf } from '#sdk/errors'
import type { Standing, Submission } from '../../plugins/completion/contract.ts'
import { tell } from '../print.ts'

/** The cells have run by now, so a failure here must not cost their report. */
export async function fetchStanding(session: SessionHandle): Promise<Standing> {
  try {
    return await session.call<Standing>('submission_status')
  } catch (error) {
    if (!hasCode(error, 'unknown_method')) tell(`Cannot tell whether a submission was accepted: ${messageOf(error)}`)
    return { submission: null, withdrawn_reason: null }
  }
}

export function isSuccess({ submission }: Standing): boolean {
  return submission?.task_status === 'completed' && submission.verified
}

export function showSubmission({ task_status, verified, completion_bullets, code_evidence, output }: Submission): void {
  const lines = [
    `Submission accepted: ${task_status}, ${verified ? 'verified' : 'not verified'}`,
    ...completion_bullets.map((bullet) => `- ${bullet}`),
    ...(code_evidence?.tests ?? []).map(({ command }) => `Passed (kernel-attested): ${command}`),
    ...JSON.stringify(output, null, 2).split('\n'),
  ]
  process.stdout.write(`${lines.map(inert).join('\n')}\n`)
}

export function tellShortfall({ submission, withdrawn_reason }: Standing, isExpected: boolean): void {
  if (withdrawn_reason) tell(`No submission stands, because the last was withdrawn. ${inert(withdrawn_reason)}`)
  else if (!submission && isExpected) tell('No submission was accepted. A task finishes with host.submit_output.')
  else if (submission && submission.task_status !== 'completed')
    tell(`The submission reports the task as ${submission.task_status}.`)
}
