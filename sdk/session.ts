import { z } from 'zod'
import { type Session, taskModes, workspaceOf } from './call.ts'

export const SessionRequest = z.strictObject({
  name: z.string().trim().min(1).max(200).optional().describe('An existing name resumes that session.'),
  project: z.string().trim().min(1).max(4096).optional(),
  mode: z.enum(taskModes).optional(),
  target: z
    .string()
    .trim()
    .regex(/^[^\0:]{1,100}(:[^\0]{1,4096})?$/, 'expected TARGET, or TARGET:FOLDER')
    .optional()
    .describe('The machine for its kernel and its files. After a colon, the workspace there.'),
  resources: z
    .record(z.string().max(20), z.union([z.string().max(200), z.number()]))
    .optional()
    .describe('For a Slurm target, as jobs.submit takes them.'),
})
export type SessionRequest = z.input<typeof SessionRequest>

export function sharesWorkspace(session: Session, { workspace, target }: SessionSummary): boolean {
  return workspace === workspaceOf(session) && target === (session.remote?.target ?? null)
}

export const SessionSummary = z.object({
  id: z.string(),
  name: z.string().nullable(),
  project: z.string(),
  user: z.string(),
  mode: z.enum(taskModes),
  workspace: z.string(),
  target: z.string().nullable().describe('The machine that has its workspace, if this one does not.'),
  owner: z.string().nullable().describe('The live process that holds the session.'),
  created_at: z.number(),
})
export type SessionSummary = z.output<typeof SessionSummary>
