import { z } from 'zod'
import { decisions } from './method.ts'

/** Widest first. */
export const ruleScopes = ['global', 'project', 'session'] as const

export const Rule = z.object({
  id: z.string(),
  scope: z.enum(ruleScopes),
  scope_id: z.string().nullable().describe('The project or session that the rule is confined to.'),
  method: z.string(),
  target: z.string(),
  decision: z.enum(decisions),
  created_by: z.string().nullable().describe('Null for a rule from the config.'),
  origin: z.string().optional().describe('The other process whose config has it. It binds only the calls made there.'),
})
export type Rule = z.output<typeof Rule>
