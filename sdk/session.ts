import { z } from 'zod'
import { taskModes } from './call.ts'

export const SessionRequest = z.strictObject({
  name: z.string().trim().min(1).max(200).optional().describe('An existing name resumes that session.'),
  project: z.string().trim().min(1).max(4096).optional(),
  mode: z.enum(taskModes).optional(),
})
export type SessionRequest = z.input<typeof SessionRequest>

export const SessionSummary = z.object({
  id: z.string(),
  name: z.string().nullable(),
  project: z.string(),
  user: z.string(),
  mode: z.enum(taskModes),
  workspace: z.string(),
  owner: z.string().nullable().describe('The live process that holds the session.'),
  created_at: z.number(),
})
export type SessionSummary = z.output<typeof SessionSummary>
