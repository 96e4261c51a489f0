import type { Environment, Lock } from 'labhost/plugins/environments/contract'
import { defineService, type Session, z } from '#sdk'

export const seed = z.string().regex(/^[0-9a-f]{64}$/)

/** What chance decides as a kernel starts. */
export const Seeds = z.object({
  /** The global generators of `random`, numpy and torch begin from it. */
  seed,
  /** PYTHONHASHSEED, which decides the order of a set. */
  hash_seed: z.string().regex(/^\d{1,10}$/),
})
export type Seeds = z.output<typeof Seeds>

/** All that a kernel would need, to be started again as it was. */
export interface KernelStart extends Seeds {
  lock: Lock
}

export interface PythonKernels {
  /** What the session's next kernel would have. Undefined if an environment would first have to be built. */
  available(session: Session): Promise<Lock | undefined>
  /** Decides for the session's next kernels, above every setting. */
  startWith(session: Session, start: { environment?: Environment; seeds?: Seeds }): void
}

export const pythonKernels = defineService<PythonKernels>('python.kernels')
