import { type Chunks, type Digest, digestOf } from '#lib/hash'
import { type Call, HostError } from '#sdk'
import type { Context } from '../context.ts'
import type { VersionRow } from '../tables.ts'
import type { Description } from './catalog.ts'
import { failToStore, snapshotsOf, withDraft } from './snapshots.ts'
import type { SteadyFile } from './steady-file.ts'

/** Bytes that have been read to their end. */
interface Content {
  checksum: string
  /** Makes them a version. */
  commit(description: Description): Promise<VersionRow>
}

/** `shared` bytes take no more room if another session holds them already. With `none`, only a checksum is kept. */
export type Keeping = 'shared' | 'private' | 'none'

/** Reads the bytes, and lets `work` decide what becomes of them. Nothing is left unless it commits. */
export async function withContent<Result>(
  { catalog }: Context,
  call: Call,
  source: Chunks | SteadyFile,
  keeping: Keeping,
  work: (content: Content) => Promise<Result>,
): Promise<Result> {
  const { session, signal } = call
  function add({ bytes, sha256 }: Digest, description: Description): VersionRow {
    signal.throwIfAborted()
    return catalog.add(call, description, { size_bytes: bytes, checksum: sha256, has_snapshot: keeping !== 'none' })
  }

  const [file, chunks] = 'chunks' in source ? [source, source.chunks()] : [undefined, source]
  if (keeping === 'none') {
    const digest = await (file?.digest() ?? digestOf(chunks, { signal }))
    return work({ checksum: digest.sha256, commit: async (description) => add(digest, description) })
  }
  const expected = file?.isRemote ? file.digest() : undefined
  expected?.catch(() => {})
  return withDraft(call, chunks, async (draft) => {
    const [snapshots, digest] = [snapshotsOf(session), draft.digest()]
    if (expected && (await expected).sha256 !== digest.sha256)
      throw new HostError(
        'failed',
        'The bytes that arrived are not those on the target, so nothing was saved. Try again.',
      )
    async function commit(description: Description): Promise<VersionRow> {
      const holder = keeping === 'shared' && catalog.otherHolder(session, digest.sha256)
      const twin = holder ? snapshots.inSession(holder) : undefined
      return snapshots
        .keep(draft, () => add(digest, description), signal, twin)
        .catch((error) => {
          signal.throwIfAborted()
          return failToStore(error)
        })
    }
    return work({ checksum: digest.sha256, commit })
  })
}
