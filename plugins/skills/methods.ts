import { defineMethod, z } from '#sdk'

const Origin = z.enum(['bundled', 'draft', 'project', 'personal'])
const Scope = Origin.exclude(['bundled'])
const Gate = z.object({ ok: z.boolean(), error: z.string().nullable() })
const Skipped = z.object({
  name: z.string().nullable().describe('Null when a whole scope cannot be read.'),
  origin: Origin,
  reason: z.string(),
})
const Version = z.object({
  version_id: z.string(),
  action: z.enum(['edit', 'publish', 'rollback', 'found']).describe('"found" was written by hand, and then replaced.'),
  user: z.string().nullable(),
  created_at: z.number(),
  active: z.boolean(),
})

export type Origin = z.output<typeof Origin>
export type Scope = z.output<typeof Scope>
export type Gate = z.output<typeof Gate>
export type Skipped = z.output<typeof Skipped>
export type Version = z.output<typeof Version>

const name = z.string().trim().min(1).max(200)
const path = z.string().min(1).max(1000).describe("Within the skill's folder.")
const scope = Scope.default('personal')
const warnings = z.array(z.string())
const sidecar_gate = Gate.nullable().describe('Whether kernel.py compiles. It is not run.')
const in_effect = Origin.nullable().describe('Where this session now loads the skill from.')

const Summary = z.object({ name: z.string(), origin: Origin, description: z.string(), warnings })
const Detail = Summary.extend({
  import: z.string().nullable().describe('The Python statement that imports its sidecar.'),
  sidecar_gate,
})
const Edited = z.object({ ok: z.literal(true), name: z.string(), path: z.string(), version_id: z.string(), warnings })
const Changed = z.object({ ok: z.literal(true), name: z.string(), scope: Scope, in_effect })

const target = (input: { name: string }): string => input.name
const reads = { effect: 'read', default: 'allow', group: 'skills', taped: true } as const
const readsOne = { ...reads, target }
const findsOne = { ...readsOne, guarded: true }
const drafts = { effect: 'store', default: 'allow', group: 'skills', guarded: true, taped: true, target } as const
const publishes = { effect: 'write', default: 'ask', group: 'skills', guarded: true, taped: true, target } as const

export const readingMethods = {
  search: defineMethod({
    name: 'search_skills',
    summary: 'Find skills, which are instructions and Python helpers for a kind of task. The best come first.',
    example: 'host.search_skills("find papers on a topic")',
    input: z.strictObject({ query: z.string().trim().min(1).max(2000), limit: z.int().min(1).max(50).default(5) }),
    output: z.array(
      Detail.extend({ score: z.number(), doc: z.string().describe('How its instructions begin. See load_skill.') }),
    ),
    policy: reads,
  }),

  load: defineMethod({
    name: 'load_skill',
    summary: "Read a skill's instructions. A near miss of its name will do.",
    description: 'A typo or part of a name will do if only one skill fits.',
    example: 'print(host.load_skill("literature-search")["content"])',
    input: z.strictObject({ name }),
    output: Detail.extend({ content: z.string().describe('The whole SKILL.md.') }),
    policy: findsOne,
  }),

  list: defineMethod({
    name: 'skills.list',
    summary: 'List the skills, and say why any were skipped.',
    description:
      'Of two with one name, the first of these is loaded: bundled, draft, project, personal. One that is skipped ' +
      'still hides those after it. Links and secret files are no part of a skill.',
    output: z.object({ skills: z.array(Summary), skipped: z.array(Skipped) }),
    policy: reads,
  }),

  get: defineMethod({
    name: 'skills.get',
    summary: 'Describe a skill and list its files.',
    input: z.strictObject({ name }),
    output: Detail.extend({ files: z.array(z.string()) }),
    policy: findsOne,
  }),

  read: defineMethod({
    name: 'skills.read',
    summary: 'Read one file of a skill.',
    example: 'host.skills.read("variant-lookup", "kernel.py")["content"]',
    input: z.strictObject({ name, path: path.default('SKILL.md') }),
    output: z.object({
      name: z.string(),
      origin: Origin,
      path: z.string(),
      content: z.string(),
      encoding: z.enum(['text', 'base64']),
    }),
    policy: findsOne,
  }),

  sidecar: defineMethod({
    name: 'skills.sidecar',
    summary: 'Get the code that "from labhost_skills import NAME" runs. The import calls this for you.',
    input: z.strictObject({ name }),
    output: z.object({ name: z.string(), origin: Origin, source_base64: z.string() }),
    policy: findsOne,
    quiet: true,
  }),
}

export const editingMethods = {
  edit: defineMethod({
    name: 'skills.edit',
    summary: "Write one file of this session's draft of a skill, new or existing.",
    description: 'Only this session loads the draft, until skills.publish. Each edit makes a version.',
    example: 'host.skills.edit("qc", "SKILL.md", "---\\nname: qc\\ndescription: Filter cells.\\n---\\nSteps...")',
    input: z.strictObject({
      name,
      path,
      content: z.string(),
      old_string: z.string().min(1).optional().describe('Replace its first occurrence, not the whole file.'),
    }),
    output: Edited.extend({ mode: z.enum(['overwrite', 'replace']), sidecar_gate }),
    policy: drafts,
  }),

  removeFile: defineMethod({
    name: 'skills.remove_file',
    summary: "Remove one file from this session's draft of a skill.",
    input: z.strictObject({ name, path }),
    output: Edited,
    policy: drafts,
  }),
}

export const publishingMethods = {
  publish: defineMethod({
    name: 'skills.publish',
    summary: "Make this session's draft the skill that other sessions load.",
    description:
      'The last to publish wins, and what it replaces stays in the history, hand edits included. In a team it ' +
      'takes an administrator, or for the scope project a member with an operator token.',
    input: z.strictObject({ name, scope: Scope.exclude(['draft']).default('personal') }),
    output: Changed.extend({ version_id: z.string() }),
    policy: publishes,
  }),

  delete: defineMethod({
    name: 'skills.delete',
    summary: 'Delete a skill from one scope. skills.rollback can bring it back.',
    input: z.strictObject({ name, scope: Scope.optional().describe('Default: where this session loads it from.') }),
    output: Changed,
    policy: publishes,
  }),

  rollback: defineMethod({
    name: 'skills.rollback',
    summary: 'Make an earlier version of a skill the active one.',
    input: z.strictObject({ name, version_id: z.string().min(1).max(100), scope }),
    output: Changed.extend({ version_id: z.string().describe('The new version, which has the same files.') }),
    policy: publishes,
  }),
}

export const inspectingMethods = {
  status: defineMethod({
    name: 'skills.status',
    summary: 'Say which version of a skill a scope has, and whether this session has a draft.',
    input: z.strictObject({ name, scope }),
    output: z.object({
      name: z.string(),
      scope: Scope,
      exists: z.boolean().describe('In this scope.'),
      version_id: z.string().nullable().describe('Null if its files were written or changed by hand.'),
      draft_version_id: z.string().nullable(),
      in_effect,
    }),
    policy: readsOne,
  }),

  history: defineMethod({
    name: 'skills.history',
    summary: 'List the versions of a skill in one scope, newest first. Edits are in the scope "draft".',
    input: z.strictObject({ name, scope, limit: z.int().min(1).max(10_000).default(50) }),
    output: z.object({ name: z.string(), scope: Scope, versions: z.array(Version), truncated: z.boolean() }),
    policy: readsOne,
  }),
}

export const methods = { ...readingMethods, ...editingMethods, ...publishingMethods, ...inspectingMethods }
