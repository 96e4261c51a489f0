import { count, countOrZero, GiB, MiB } from '#lib/quantities'
import { z } from '#sdk'

export const Options = z.strictObject({
  /** How many input files one save may give versions. */
  inferredInputs: count.max(100_000).default(10_000),
  /** How much of its new inputs one save copies. The rest get a checksum, and no snapshot. */
  inputSnapshotBytes: countOrZero.default(1 * GiB),
  /** How much of its new inputs one save hashes. The rest are only named. */
  inputChecksumBytes: countOrZero.default(16 * GiB),

  /** Quotas for the copies that `artifact_path` hands to kernels. */
  sessionCacheBytes: count.default(8 * GiB),
  sessionCacheFiles: count.default(1024),
  hostCacheBytes: count.default(32 * GiB),
  hostCacheFiles: count.default(4096),
  /** The disk space that a copy must leave free. Default: 5% of the disk, from 512 MiB to 8 GiB. */
  freeDiskBytes: z.int().min(0).optional(),

  lineageDepth: count.default(32),
  lineageNodes: count.default(500),
  lineageEdges: count.default(5000),

  querySeconds: z.number().positive().max(600).default(5),
  queryMemoryBytes: count.default(1 * GiB),
  queryRows: count.default(100_000),
  queryResultBytes: count.max(256 * MiB).default(32 * MiB),
})
export type Options = z.output<typeof Options>
