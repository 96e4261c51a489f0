import { type Call, defineExtensionPoint, defineService, type Session, z } from '#sdk'

export { cancelOnSlurm, describeJob, submitCommand } from './jobs/slurm.ts'
export { Options as RemoteOptions } from './options.ts'
export { Resources, toSeconds } from './resources.ts'
export { quote, quotePath, shellText } from './ssh/quote.ts'
export { Reader } from './ssh/reader.ts'
export { findTarget, type Target } from './targets.ts'

export interface RemoteTargets {
  /** The aliases that the session's project may use, the default one first. No machine is contacted. */
  aliases(session: Session): string[]
}

export const remoteTargets = defineService<RemoteTargets>('remote-compute.targets')

/** The capabilities that plugins' methods run. A contribution's id is the capability's name. */
export const remoteCapabilities = defineExtensionPoint<{
  /** Its limit on a target, such as `900s`, unless the target's `modelResources` give another. */
  time: string
}>('remote-compute.capabilities')

/** What a wrapper says of its own run. */
export interface WrapperReport {
  engine?: string | null
  provenance: Record<string, unknown> | null
}

export const WrapperJob = z.object({ host: z.string(), remote_dir: z.string(), job_id: z.string() })
export type WrapperJob = z.output<typeof WrapperJob>

export interface WrapperChoice {
  capability: string
  /** Default: the first target that has the capability. */
  target?: string
}

/** Runs the programs that `register_remote_capability` has recorded. */
export interface RemoteWrappers {
  /** The alias of the target that would run it. */
  targetOf(session: Session, choice: WrapperChoice): string
  /**
   * Runs it as a job, with `--out FOLDER` after `args`, and gives its stdout to `read`. A call that is interrupted
   * and repeated picks up the same job. What is made from its result has the job in its lineage.
   */
  run<Result extends WrapperReport>(
    call: Call,
    request: WrapperChoice & { args: string[]; read(stdout: string): Result },
  ): Promise<Result & WrapperJob>
}

export const remoteWrappers = defineService<RemoteWrappers>('remote-compute.wrappers')
