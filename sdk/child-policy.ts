import { z } from 'zod'
import type { Allowlist } from './allowlist.ts'
import { type Decision, decisions } from './method.ts'

const name = z.string().max(200)

/** How a child is to be narrower than its parent. */
export const Narrowing = z.strictObject({
  /** Methods and groups. Any list, even an empty one, forbids all the rest. */
  capabilities: z.array(name).max(1000).optional(),
  unrestricted: z.boolean().optional(),
  /** Keyed by method, group or `*`. */
  permissions: z.record(name, z.enum(decisions)).optional(),
  /** Keyed by the kind of resource, which the plugin that owns it chooses. */
  allowlists: z.record(name, z.unknown()).optional(),
})
export type Narrowing = z.input<typeof Narrowing>

export const FrameRequest = Narrowing.extend({ name: z.string().trim().min(1).max(200).optional() })
export type FrameRequest = z.input<typeof FrameRequest>

/** A frame's policy, with every ancestor's already applied. */
export interface ChildPolicy {
  readonly mode: 'restricted' | 'unrestricted'
  /** The methods that may run, or null if the frame is unrestricted. */
  readonly capabilities: readonly string[] | null
  /** The methods that are denied, or need approval, beyond what the host's rules say. */
  readonly permissions: Readonly<Record<string, Exclude<Decision, 'allow'>>>
  readonly allowlists: Readonly<Record<string, Allowlist>>
}
