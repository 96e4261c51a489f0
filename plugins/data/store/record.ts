import type { Call } from '#sdk'
import type { Context } from '../context.ts'
import type { VersionRow } from '../tables.ts'
import type { NewVersion } from './catalog.ts'
import { contentTypeOf } from './names.ts'
import { type Chunks, type Digest, digest } from './steady-file.ts'

export type Description = Pick<NewVersion, 'filename'> & Partial<Omit<NewVersion, keyof Digest | 'has_snapshot'>>

/** Bytes that have been read to their end. */
interface Taken extends Digest {
  /** Makes them a version. */
  commit(description: Description): Promise<VersionRow>
}

/** `shared` bytes take no more room if another session holds them already. With `none`, only a checksum is kept. */
export type Keeping = 'shared' | 'private' | 'none'

/** Sharing a smaller file would save less than it costs to check the other. */
const worthSharingBytes = 64 * 1024

/** Reads the bytes, and lets `work` decide what becomes of them. Nothing is left unless it commits. */
export async function take<Result>(
  { catalog, snapshots }: Context,
  call: Call,
  chunks: Chunks,
  keeping: Keeping,
  work: (taken: Taken) => Promise<Result>,
): Promise<Result> {
  function add({ size_bytes, checksum }: Digest, description: Description): VersionRow {
    call.signal.throwIfAborted()
    return catalog.add(call, { ...complete(description), size_bytes, checksum, has_snapshot: keeping !== 'none' })
  }

  if (keeping === 'none') {
    const found = await digest(chunks, call.signal)
    return work({ ...found, commit: async (description) => add(found, description) })
  }
  return snapshots.withDraft(call, chunks, (draft) =>
    work({
      ...draft,
      async commit(description) {
        const mayShare = keeping === 'shared' && draft.size_bytes >= worthSharingBytes
        const twin = mayShare && catalog.twinInAnySession(call.session, draft.checksum)
        if (twin) await snapshots.share(call, draft, twin)
        call.signal.throwIfAborted()
        return snapshots.keep(call.session, draft, () => add(draft, description))
      },
    }),
  )
}

export function complete(given: Description): Omit<NewVersion, keyof Digest | 'has_snapshot'> {
  return {
    filename: given.filename,
    content_type: given.content_type ?? contentTypeOf(given.filename),
    path: given.path ?? null,
    stamp: given.stamp ?? null,
    priority: given.priority ?? 0,
    source: given.source ?? null,
    producing_cell_id: given.producing_cell_id ?? null,
    producer_inferred: given.producer_inferred ?? false,
    unresolved_inputs: given.unresolved_inputs ?? [],
    inputs: given.inputs ?? new Map(),
    inherited: given.inherited ?? [],
    origin: given.origin,
  }
}
