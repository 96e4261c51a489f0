import { count, GiB } from '#lib/quantities'
import { z } from '#sdk'
import { Resources } from './resources.ts'

const text = z.string().min(1)
const defaults = Resources.omit({ array: true }).default({})

const TargetOptions = z.strictObject({
  /**
   * What you would type after `ssh`. With no scheduler, it must always lead to the same machine. Default: the target's
   * alias.
   */
  host: text.optional(),
  /** What runs its jobs. */
  scheduler: z.enum(['none', 'slurm']).default('none'),
  /**
   * Holds a folder for each job, which labhost never deletes. A relative one is in the remote home. On Slurm, the
   * compute nodes must see it.
   */
  root: text.default('labhost-jobs'),
  /** Shell lines that follow the login's profiles, such as `module load slurm`. Jobs inherit what they export. */
  setup: z.string().default(''),
  /** In team mode, the projects that may use it. They share its account, so they can read each other's job folders. */
  projects: z.array(text).default([]),
  /** Defaults for every job and allocation. */
  resources: defaults,
  /** Laid over `resources` for `fold` and `score_mutations`. On Slurm, ask for a GPU here. */
  modelResources: defaults,
  /** Further arguments for `sbatch`. */
  sbatchArgs: z.array(text).default([]),
  /** For sessions there: data outside the workspace, as PATH or PATH:rw. */
  mounts: z.array(text).default([]),
  /** With `off`, an agent's cells run there even if the machine has no sandbox. */
  sandbox: z.enum(['auto', 'required', 'off']).default('auto'),
  /** An interpreter there that has ipykernel, to use in place of building one. */
  python: text.optional(),
  /** How long a session keeps its kernel and its allocation there with nothing to do. */
  idleSeconds: z.number().positive().default(3600),
  /** The least time between polls. `jobs.wait` leaves a tenth of the job's age, up to two minutes. */
  pollSeconds: z.number().positive().max(3600).default(5),
  /** How long Slurm's records and a shared file system get to catch up with a job that has left the queue. */
  settleSeconds: z.number().min(0).default(90),
})
export type TargetOptions = z.output<typeof TargetOptions>

export const Options = z
  .strictObject({
    /** The machines, by alias. */
    targets: z.record(text, TargetOptions).default({}),
    /** Preferred when several targets have a capability. */
    defaultTarget: text.optional(),
    /** Read in place of `~/.ssh/config`. It must lie outside the workspace. */
    sshConfig: text.optional(),
    /** A job's outputs. Larger ones stay on the target. */
    maxOutputBytes: count.default(20 * GiB),
  })
  .refine(({ targets, defaultTarget }) => !defaultTarget || Object.hasOwn(targets, defaultTarget), {
    path: ['defaultTarget'],
    error: 'expected the alias of one of the targets',
  })
export type Options = z.output<typeof Options>
