import { count, seconds } from '#lib/quantities'
import { z } from '#sdk'

const name = z.string().trim().min(1).max(200)

/** What a specialist, a call and an item of a list can each say about a child. */
export const terms = {
  max_steps: z.int().positive().describe('The most turns that the model gets.'),
  model: name,
  provider: name.describe("One of the operator's configured providers."),
  permissions: z.record(name, z.enum(['allow', 'ask', 'deny'])).describe('Keyed by method, group or "*".'),
  capabilities: z.array(name).max(1000).describe('Methods and groups. Any list forbids all the rest.'),
  unrestricted: z.boolean().describe('False leaves only the capabilities. True widens nothing.'),
}

const Specialist = z
  .strictObject({ ...terms, skill_names: z.array(name), connectors: z.array(name) })
  .partial()
  .extend({
    /** For the agent that chooses among specialists. */
    description: z.string().default(''),
    /** Put before every request that the specialist gets. */
    persona: z.string().default(''),
    /** False turns it off. */
    enabled: z.boolean().default(true),
  })
export type Specialist = z.output<typeof Specialist>

export const Options = z.strictObject({
  /**
   * Named kinds of child, which also take `delegate`'s `model`, `provider`, `max_steps`, `permissions` and
   * `capabilities` as defaults that a call replaces whole. `skill_names`, `connectors` and `unrestricted: false` are
   * ceilings, which no call lifts.
   */
  specialists: z.record(name, Specialist).default({}),
  /** The children that run at once at each depth, across the host. The rest queue. */
  kernelsPerDepth: count.default(4),
  /** The children of one call. */
  maxChildrenPerCall: count.default(48),
  /** The children of a session, at all depths. */
  maxChildrenPerSession: count.default(1000),
  /** The nesting of agents. */
  maxDepth: count.default(4),
  /** An agent's turns, unless `max_steps` is given. It then ends as `max_steps`. */
  defaultSteps: count.default(30),
  /** The most that `max_steps` may be. */
  maxSteps: count.default(200),
  /** One reply of the model, which is then cut short. */
  turnTokens: count.default(4096),
  /** An agent's cell, with its wait for its own children. It then ends as `timeout`. */
  cellSeconds: seconds.default(3600),
  /** How much of a cell's output the model is shown: its start and its end. */
  outputChars: count.default(12_000),
})
export type Options = z.output<typeof Options>
