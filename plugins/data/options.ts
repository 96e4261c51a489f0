import { count, countOrZero, GiB, MiB } from '#lib/quantities'
import { z } from '#sdk'

export const Options = z.strictObject({
  /** How many input files one save gives versions. The rest are unresolved, as `too_many`. */
  inferredInputs: count.max(100_000).default(10_000),
  /** How much of its new inputs one save copies. The rest get a checksum, and no snapshot. */
  inputSnapshotBytes: countOrZero.default(1 * GiB),
  /** How much of its new inputs one save hashes. The rest are only named. */
  inputChecksumBytes: countOrZero.default(16 * GiB),

  /** A session's copies from `artifact_path`. Those of kernels that have ended go first. */
  sessionCacheBytes: count.default(8 * GiB),
  /** Their number. */
  sessionCacheFiles: count.default(1024),
  /** All such copies in the data folder. */
  hostCacheBytes: count.default(32 * GiB),
  /** Their number. */
  hostCacheFiles: count.default(4096),
  /** The disk space that a copy must leave free. Default: 5% of the disk, from 512 MiB to 8 GiB. */
  freeDiskBytes: z.int().min(0).optional(),

  /** The depth of a walk by `lineage.graph`. Past it, `truncated`. */
  lineageDepth: count.default(32),
  /** Its nodes. */
  lineageNodes: count.default(500),
  /** Its edges. */
  lineageEdges: count.default(5000),

  /** A query's time. Past it, `timeout`. */
  querySeconds: z.number().positive().max(600).default(5),
  /** A query's memory, with its copy of the rows. */
  queryMemoryBytes: count.default(1 * GiB),
  /** A query's rows. */
  queryRows: count.default(100_000),
  /** A query's result. */
  queryResultBytes: count.max(256 * MiB).default(32 * MiB),
})
export type Options = z.output<typeof Options>
