import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import pLimit, { type LimitFunction } from 'p-limit'
import { type Assessment, type Call, HostError, messageOf, type Session, type z } from '#sdk'
import { History, type StoredCheckpoint } from '../history.ts'
import type { methods } from '../methods.ts'
import type { Context } from '../needs.ts'
import { type Changes, Omission, type Overlap, type Recovery, type Revert } from '../records.ts'
import { assessPlan } from './assess.ts'
import { capture } from './capture.ts'
import { Copies } from './copies.ts'
import { overlapOf, tellOthers } from './others-work.ts'
import { describePlan, digestOf, limitTo, type Plan, pathsListed, planRevert } from './plan.ts'
import { howToRecover, recoveryOf } from './recovery.ts'
import { carryOut, verifyCopies } from './restore.ts'
import { loadSnapshot, type Operation, type Snapshot, saveSnapshot } from './snapshot.ts'

type Forked = z.output<typeof methods.fork.output>
type Reverted = z.output<typeof methods.revert.output>

const omissionsNamed = 20

/** All that is done to a session's files: checkpoints, forks, reverts, and recovery from one that was cut short. */
export class CheckpointService {
  readonly #context: Context
  readonly #files: WorkspaceFiles
  readonly #queues = new Map<string, LimitFunction>()
  readonly #reverting = new Set<string>()
  readonly #proposed = new WeakMap<Call, Plan>()

  constructor(context: Context, files: WorkspaceFiles) {
    this.#context = context
    this.#files = files
    // A call that is aborted is answered at once, but its work takes a moment to stop.
    context.onSessionEnd(({ id }) => this.#drain(id))
    context.onDispose(async () => void (await Promise.all([...this.#queues.keys()].map((id) => this.#drain(id)))))
  }

  recovery(session: Session): Recovery {
    const { db, needs } = this.#context
    return recoveryOf(session, new History(db, session), needs.kernels, this.#reverting.has(session.id))
  }

  checkpoint(call: Call, reason: string, expectedHead?: string): Promise<StoredCheckpoint> {
    return this.#inTurn(call, async (operation) => {
      const head = operation.history.branch().head_checkpoint_id
      if (expectedHead !== undefined && expectedHead !== head) {
        const actual = head ? `Its head is ${head}` : 'It has no checkpoint'
        throw new HostError('conflict', `The head of this branch is not ${expectedHead}. ${actual}.`)
      }
      return this.#record(await capture(operation, { keep: true }), reason, operation)
    })
  }

  fork(call: Call, givenName: string | undefined, fromId: string | undefined): Promise<Forked> {
    return this.#inTurn(call, async (operation) => {
      const { history } = operation
      const name = this.#context.secrets.mask(call.session, freeName(history, givenName))
      const from = fromId === undefined ? undefined : await loadSnapshot(history.checkpoint(fromId), operation)

      // The branch that is left keeps the work that was done on it.
      const current = await capture(operation, { keep: true })
      const headId = history.branch().head_checkpoint_id
      const head = headId && (await loadSnapshot(history.checkpoint(headId), operation).catch(() => undefined))
      const isSaved = head && matches(current, head)
      const leftAt = isSaved
        ? headId
        : (await this.#record(current, `Before the fork "${name}"`, operation)).checkpoint_id

      const branch = history.addBranch(name, fromId ?? leftAt)
      call.emit('session_forked', branch)
      const files_match = !from || matches(current, from)
      if (!files_match)
        call.notice('files_differ', `The fork changed no file. To get those of ${fromId}, revert to it.`)
      return { branch, files_match }
    })
  }

  preview(call: Call, checkpointId: string): Promise<Changes & Overlap> {
    return this.#inTurn(call, async (operation) => {
      const { plan, overlap } = await this.#assess(checkpointId, operation)
      return { ...describePlan(plan), ...overlap }
    })
  }

  /** Plans the call's revert, and says what an approver should see of it. */
  propose(call: Call, checkpoint_id: string, branch_id: string | undefined): Promise<Assessment> {
    return this.#inTurn(call, async (operation) => {
      operation.history.branch(branch_id)
      const { plan, needsPerson, overlap } = await this.#assess(checkpoint_id, operation)
      this.#proposed.set(call, plan)
      const { overwritten, removed, restored, counts, truncated } = describePlan(plan)
      const changes = { overwritten, removed, restored, counts, truncated, plan_sha256: digestOf(plan) }
      return { needsPerson, shown: { checkpoint_id, branch_id, ...overlap, ...changes } }
    })
  }

  /** It does no more than the call proposed. */
  revert(call: Call, checkpoint_id: string, branchId: string | undefined): Promise<Reverted> {
    return this.#inTurn(call, async (operation) => {
      const { history } = operation
      const { branch_id } = history.branch(branchId)
      const { current, plan: whole, since } = await this.#plan(checkpoint_id, operation, { keep: true })
      const plan = limitTo(this.#proposed.get(call) ?? { steps: [], kept: [] }, whole)
      await verifyCopies(plan, operation)
      const undo = await this.#record(current, `Before the revert to ${checkpoint_id}`, operation)

      const revert = { checkpoint_id, undo_checkpoint_id: undo.checkpoint_id }
      call.attest(revert)
      // First, since a revert that is cut short changes files too.
      tellOthers(this.#context, call.session, plan, since, undo.checkpoint_id)
      const changes = await this.#changeFiles(plan, revert, branch_id, operation)

      const { kept } = changes.counts
      call.emit('session_reverted', { ...revert, branch_id, counts: changes.counts })
      call.notice(
        'reverted',
        `The files are back at ${checkpoint_id}${kept ? `, all but ${kept} (see "kept")` : ''}. Kernel variables are not reverted.`,
      )
      return { status: kept ? 'partial' : 'reverted', ...revert, branch_id, ...changes }
    })
  }

  async #plan(
    checkpointId: string,
    operation: Operation,
    copying: { keep: boolean },
  ): Promise<{ current: Snapshot; plan: Plan; since: number }> {
    const checkpoint = operation.history.checkpoint(checkpointId)
    const target = await loadSnapshot(checkpoint, operation)
    const current = await capture(operation, copying)
    return { current, plan: planRevert(current, target), since: target.begunAt ?? checkpoint.created_at }
  }

  /** What a revert would do now, under the file rules. It copies nothing. */
  async #assess(id: string, operation: Operation): Promise<{ plan: Plan; needsPerson?: string; overlap: Overlap }> {
    const { plan: whole, since } = await this.#plan(id, operation, { keep: false })
    const assessed = await assessPlan(whole, operation)
    const overlap = overlapOf(this.#context, operation.call.session, assessed.plan, since)
    overlap.written_by_others.splice(pathsListed)
    return { ...assessed, overlap }
  }

  /** The revert is on record from before its first change until after its last, so one that stops is never missed. */
  async #changeFiles(plan: Plan, revert: Revert, branchId: string, operation: Operation): Promise<Changes> {
    const { call, history } = operation
    history.beginRevert(revert)
    this.#reverting.add(call.session.id)
    try {
      const outcome = await carryOut(plan, operation)
      history.endRevert(branchId, revert.checkpoint_id)
      return describePlan(outcome)
    } catch (error) {
      throw new HostError('failed', `The revert stopped: ${messageOf(error)} ${howToRecover(revert)}`, { cause: error })
    } finally {
      this.#reverting.delete(call.session.id)
    }
  }

  async #record(snapshot: Snapshot, reason: string, operation: Operation): Promise<StoredCheckpoint> {
    const { call, copies, history } = operation
    const { secrets } = this.#context
    const left_out = omissionsOf(snapshot)
    const contents = {
      file_count: snapshot.entries.length,
      size_bytes: snapshot.entries.reduce((sum, { size }) => sum + size, 0),
      added_bytes: copies.addedBytes,
      snapshot_sha256: await saveSnapshot(snapshot, operation),
      ...secrets.mask(call.session, { reason, left_out, incomplete: snapshot.incomplete }),
    }
    const checkpoint = copies.commit(() => {
      call.signal.throwIfAborted()
      return history.addCheckpoint(contents)
    })

    const { checkpoint_id, branch_id } = checkpoint
    call.emit('checkpoint_created', { checkpoint_id, branch_id })
    if (snapshot.incomplete || snapshot.leftOut.some((each) => each.reason !== 'ignored'))
      call.notice(
        'checkpoint_partial',
        `${checkpoint_id} does not hold every file. See its "left_out" and "incomplete".`,
      )
    return checkpoint
  }

  /** A session's operations run one at a time, since each starts from what the last one left. */
  #inTurn<Result>(call: Call, run: (operation: Operation) => Promise<Result>): Promise<Result> {
    const { db, options, settings } = this.#context
    const { session } = call
    const copies = new Copies(session)
    const queue = this.#queues.get(session.id) ?? pLimit(1)
    this.#queues.set(session.id, queue)
    return queue(async () => {
      call.signal.throwIfAborted()
      try {
        const files = await this.#files.batch(call)
        return await run({ call, copies, options, settings, files, history: new History(db, session) })
      } catch (error) {
        if (error instanceof HostError) throw error
        throw new HostError(
          'failed',
          `The checkpoints could not be used, and no file was changed: ${messageOf(error)}`,
          { cause: error },
        )
      } finally {
        await copies
          .discardUncommitted()
          .catch((error) => this.#context.log(`Could not tidy the checkpoints of ${session.id}: ${messageOf(error)}`))
      }
    })
  }

  async #drain(sessionId: string): Promise<void> {
    await this.#queues.get(sessionId)?.(() => this.#queues.delete(sessionId))
  }
}

function freeName(history: History, given: string | undefined): string {
  const taken = new Set(history.branches().map(({ name }) => name))
  if (given !== undefined && taken.has(given))
    throw new HostError('conflict', `This session already has a branch "${given}". Choose another name.`)
  let number = taken.size
  while (taken.has(`fork-${number}`)) number++
  return given ?? `fork-${number}`
}

function matches(current: Snapshot, other: Snapshot): boolean {
  const { steps, kept } = planRevert(current, other)
  return steps.length + kept.length === 0
}

function omissionsOf({ leftOut, secretCount = 0 }: Snapshot): Omission[] {
  return Omission.shape.reason.options.flatMap((reason) => {
    const paths = leftOut.filter((each) => each.reason === reason).map(({ path }) => path)
    const count = reason === 'secret' ? secretCount : paths.length
    const named = reason === 'denied' ? [] : paths.sort().slice(0, omissionsNamed)
    return count > 0 ? [{ reason, count, paths: named }] : []
  })
}
