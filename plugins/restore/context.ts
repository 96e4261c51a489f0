import { kernels } from 'labhost/plugins/kernel/contract'
import { provenance } from 'labhost/plugins/provenance/contract'
import { tapeReader } from 'labhost/plugins/record/contract'
import { countOrZero, GiB } from '#lib/quantities'
import { optional, type PluginContext, z } from '#sdk'

export const Options = z.strictObject({
  /** What one session's snapshots of variables may take. The oldest make room. */
  snapshotBytes: countOrZero.default(4 * GiB),
})

export const needs = { kernels, provenance, tape: optional(tapeReader) }

export type Context = PluginContext<z.output<typeof Options>, typeof needs>
