import { newId } from '#lib/ids'
import { type Call, HostError, type Implementation, type Notice } from '#sdk'
import { tenseProblems } from './bullets.ts'
import { claimsIn } from './claims/extract.ts'
import { recheckClaims, verifyClaims } from './claims/verify.ts'
import { checkCode, recheckFiles } from './code/evidence.ts'
import type { completion } from './contract.ts'
import type { methods, Request } from './methods.ts'
import { metricProblems } from './metrics/compare.ts'
import type { Context } from './needs.ts'
import { SchemaChecker } from './schema/checker.ts'
import { requireBounded } from './size.ts'
import { recordRecheck, standingOf } from './submissions.ts'
import { submissions } from './tables.ts'

/** A little under the length at which the dispatcher cuts an error. */
const longestMessage = 3900

export function activate(context: Context): Implementation<typeof methods, { completion: typeof completion }> {
  const { db, needs, options, secrets } = context
  const requiredSchemas = context.sessionMemory('schemas', () => new Map<string, unknown>())
  const schemas = new SchemaChecker(options.schemaSeconds)
  context.onDispose(() => schemas.close())

  async function schemaProblems({ output, output_schema }: Request, call: Call): Promise<string[]> {
    const check = async (name: string, schema: unknown): Promise<string[]> => {
      const violations = schema === undefined ? [] : await schemas.violations(schema, output, call.signal)
      return violations.length > 0 ? [`The output does not meet ${name}: ${violations.join('; ')}.`] : []
    }
    return [
      ...(await check('the schema of this task', requiredSchemas(call.session).get(call.frameId))),
      ...(await check('output_schema', output_schema)),
    ]
  }

  /** False if the call comes from no cell, so that there is no later moment to check at. */
  function recheckAtCellEnd(submission_id: string, call: Call, findChange: () => Promise<string | null>): boolean {
    const release = context.keepAlive()
    const recheck = async (): Promise<Notice | undefined> => {
      const reason = secrets.mask(call.session, await findChange())
      recordRecheck(db, submission_id, reason)
      if (reason === null) return undefined
      call.emit('submission_withdrawn', { submission_id, frame_id: call.frameId, reason })
      return {
        kind: 'submission_withdrawn',
        message: `The submission is withdrawn. ${reason} Put that right, and submit again.`,
      }
    }
    const isInCell = needs.kernels.whenCellEnds(call, () => recheck().finally(release))
    if (!isInCell) release()
    return isInCell
  }

  return {
    completion: {
      checkSchema: async (schema, signal) => void (await schemas.violations(schema, null, signal)),
      requireSchema: ({ session, frameId }, schema) => void requiredSchemas(session).set(frameId, schema),
      standing: (frame) => standingOf(db, frame),
    },

    standing: (_, call) => standingOf(db, call),

    async submit(request, call) {
      const { output, completion_bullets, task_status } = request
      requireBounded(output, options)
      const ownProblems = [
        ...tenseProblems(completion_bullets),
        ...metricProblems(output, options.summaryChars),
        ...(await schemaProblems(request, call)),
      ]
      const claims = claimsIn(output, options.claims)
      const verification = await verifyClaims(claims, call, needs)
      const { evidence, ...code } = await checkCode(request, call, context)
      const problems = [...ownProblems, ...code.problems, ...verification.problems]
      if (problems.length > 0) throw rejection(problems, call)

      // A caller who was told of a timeout must not find that the submission was accepted after all.
      call.signal.throwIfAborted()
      const submission_id = newId('submission')
      const { unverified_reason } = verification
      const findChange = async (): Promise<string | null> =>
        (evidence && (await recheckFiles(evidence, call, context))) ?? recheckClaims(claims, call, needs)
      const isRechecked = (evidence !== null || claims.size > 0) && recheckAtCellEnd(submission_id, call, findChange)
      db.insert(submissions)
        .values({
          ...secrets.mask(call.session, { output, completion_bullets, unverified_reason, code_evidence: evidence }),
          submission_id,
          session_id: call.session.id,
          frame_id: call.frameId,
          task_status,
          submitted_at: Date.now(),
          is_unconfirmed: isRechecked && evidence !== null,
        })
        .run()

      const verified = unverified_reason === null
      call.attest({ submission_id, task_status, verified })
      call.emit('submission_accepted', { submission_id, frame_id: call.frameId, task_status, verified })
      if (!verified) call.notice('unverified', `The submission is accepted, but not verified: ${unverified_reason}`)
      if (evidence?.changed_since_tests.length)
        call.notice('untested_changes', `Written after the last test: ${evidence.changed_since_tests.join(', ')}.`)
      return {
        status: 'accepted',
        verified,
        submission_id,
        ...(!verified && { unverified_reason }),
        ...(evidence && { tests_attested_by: 'kernel' as const }),
      }
    },
  }
}

function rejection(problems: string[], call: Call): HostError {
  const reasons = problems.map((problem) => `\n- ${problem}`).join('')
  if (reasons.length <= longestMessage) return new HostError('failed', `The submission is rejected.${reasons}`)
  call.notice('submission_rejected', `All the reasons for the rejection:${reasons}`)
  return new HostError('failed', `The submission is rejected, and a notice lists all the reasons.${reasons}`)
}
