import { findSecrets, withoutKeys } from '#lib/masking'
import { HostError, messageOf, type Outcome, type ResponseHead, type TapedCall, type Track } from '#sdk'
import type { TapeEntry } from '../format.ts'
import { checksumAt } from '../inputs.ts'
import type { Context } from '../needs.ts'
import { maskerOf, withoutSuspects } from '../secrets/patterns.ts'
import { search } from '../secrets/search.ts'
import { searchStored, withhold } from '../secrets/verdicts.ts'
import { append, readTaped, tapeBlobs } from '../store.ts'
import { keepDrafts, TapeDraft } from './drafts.ts'

/** Runs a call, and puts it on the tape however it ends. */
export async function record(
  context: Context,
  taped: TapedCall,
  run: (track: Track) => Promise<unknown>,
): Promise<unknown> {
  const recording = new Recording(context, taped)
  let result: unknown
  try {
    result = await run(recording)
  } catch (error) {
    await recording.end({
      error: { code: error instanceof HostError ? error.code : 'internal', message: messageOf(error) },
    })
    throw error
  }
  await recording.end({ result: withoutKeys(result, taped.method.policy.secret) })
  return result
}

class Recording implements Track {
  readonly #context: Context
  readonly #taped: TapedCall
  readonly #suspects: string[]
  readonly #made: Pick<TapeEntry, 'responses' | 'files' | 'version_ids'> = { responses: [], files: [], version_ids: [] }
  readonly #opened = new Set<string>()
  readonly #drafts: TapeDraft[] = []
  #isOver = false

  constructor(context: Context, taped: TapedCall) {
    this.#context = context
    this.#taped = taped
    this.#suspects = findSecrets(taped.input)
  }

  response({ url, ...head }: ResponseHead): ReturnType<Track['response']> {
    const draft = this.#draft()
    // The query can hold a key or the operator's address. A result's own provenance has the public one.
    const response = { url: url.replace(/[?#].*/s, ''), ...head, sha256: null as string | null, bytes: 0 }
    this.#made.responses.push(response)
    return {
      write: (chunk) => draft.write(chunk),
      end: () => void Object.assign(response, draft.end()),
    }
  }

  read(path: string): void {
    this.#opened.add(path)
  }

  file({ path, sha256, bytes }: TapeEntry['files'][number]): void {
    this.#made.files = [...this.#made.files.filter((file) => file.path !== path), { path, sha256, bytes }]
  }

  version(versionId: string): void {
    this.#made.version_ids.push(versionId)
  }

  /** The work is done and may have been paid for, so a tape that fails does not take its result away. */
  async end(outcome: Outcome): Promise<void> {
    const { db, secrets } = this.#context
    const { call, method } = this.#taped
    try {
      const reads = await this.#hashReads()
      await this.#copyFiles()
      await keepDrafts(call.session, this.#drafts)
      await this.#withholdSuspects()
      const entry = this.#entry(outcome, reads)
      db.room.eventually(() => append(db, call.session, 'call', withoutSuspects(secrets.mask(call.session, entry))))
      if (entry.caller === 'kernel') this.#context.needs.provenance.recordTaped(call)
      // New bytes or a new secret call for a search. A cell's calls leave it to the cell's end.
      if (entry.caller === 'outside' && (this.#drafts.length > 0 || method.policy.secret))
        await searchStored(this.#context, call.session)
    } catch (error) {
      call.notice(
        'not_taped',
        `${method.name} could not be taped, so this session will not replay: ${messageOf(error)}`,
      )
    } finally {
      this.#isOver = true
      for (const { blob } of this.#drafts) await blob.discard()
    }
  }

  #entry(outcome: Outcome, reads: TapeEntry['reads']): TapeEntry {
    const { call, method, input } = this.#taped
    const { generation, actionId = null } = call.caller
    const kernel = call.frameId === call.session.id ? 'kernel' : 'child'
    return {
      method: method.name,
      parameters: Object.keys(method.input.shape),
      args: withoutKeys(input, method.policy.secret),
      caller: generation === undefined ? 'outside' : kernel,
      cell_id: generation === undefined ? null : actionId,
      call_id: call.id,
      at: Date.now(),
      outcome,
      reads,
      ...this.#made,
    }
  }

  async #hashReads(): Promise<TapeEntry['reads']> {
    const { files } = this.#context.needs
    const reads: TapeEntry['reads'] = []
    for (const { path } of this.#made.files) this.#opened.delete(path)
    for (const path of this.#opened) {
      const sha256 = files && (await checksumAt(files, this.#taped.call, path))
      if (sha256) reads.push({ path, sha256 })
    }
    return reads
  }

  /** A cell may change a file as soon as the call returns. A download is on the tape already, as its response. */
  async #copyFiles(): Promise<void> {
    const { options, needs } = this.#context
    for (const { path, sha256, bytes } of this.#made.files) {
      if (bytes > options.copyBytes || this.#made.responses.some((response) => response.sha256 === sha256)) continue
      const file = await needs.files?.open(this.#taped.call, path, { isInput: false }).catch(() => undefined)
      if (file) await this.#draft().fill(file.handle.createReadStream())
    }
  }

  /** A key that only this call's input spells out will not be known at the export, so it is looked for now. */
  async #withholdSuspects(): Promise<void> {
    const { db, options } = this.#context
    const { session } = this.#taped.call
    const isPackedWithOne = async (sha256: string): Promise<boolean> =>
      tapeBlobs(session).has(sha256) &&
      (await search(readTaped(session, sha256), maskerOf(this.#suspects), options.unpackedBytes)).holdsSecret
    for (const { sha256, holdsSecret } of this.#suspects.length > 0 ? this.#drafts : [])
      if (sha256 && (holdsSecret || (await isPackedWithOne(sha256)))) withhold(db, session, sha256)
  }

  #draft(): TapeDraft {
    const { secrets, options } = this.#context
    const { session } = this.#taped.call
    const maskSuspects = maskerOf(this.#suspects)
    const draft = new TapeDraft(session, (text) => maskSuspects(secrets.mask(session, text)), options.copyBytes)
    // Work that was given up on can go on after its call has ended.
    if (this.#isOver) void draft.blob.discard()
    this.#drafts.push(draft)
    return draft
  }
}
