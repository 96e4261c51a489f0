import type { Environment, Lock, RLock } from 'labhost/plugins/environments/contract'
import { type Call, defineExtensionPoint, defineService, type Session, type Settings, z } from '#sdk'

export const seed = z.string().regex(/^[0-9a-f]{64}$/)

/** What chance decides as a kernel starts. */
export const Seeds = z.object({
  /** The global generators of `random`, numpy and torch begin from it. */
  seed,
  /** PYTHONHASHSEED, which decides the order of a set. */
  hash_seed: z.string().regex(/^\d{1,10}$/),
})
export type Seeds = z.output<typeof Seeds>

/** What decides, beside the packages, how numerical libraries round. */
export const Processor = z.object({
  model: z.string().max(300),
  /** Those that the kernel may use. Most libraries start as many threads. */
  cores: z.int().positive(),
  /** The variables that choose threads and BLAS routines. */
  settings: z.record(z.string().max(60), z.string().max(200)),
})
export type Processor = z.output<typeof Processor>

/** All that a kernel would need, to be started again as it was. */
export interface KernelStart extends Seeds {
  lock: Lock
  /** Known once it has booted. */
  processor?: Processor
}

export interface PythonKernels {
  /** What the session's next kernel would have. Undefined if an environment would first have to be built. */
  available(session: Session): Promise<Lock | undefined>
  /** Decides for the session's next kernels, above every setting. */
  startWith(session: Session, start: { environment?: Environment; seeds?: Seeds }): void
  /** Adds conda packages for the project, and to the caller's running kernel. Returns what it did, in words. */
  addFromConda(call: Call, specs: string[], channels: string[]): Promise<string>
  /** Puts it in the lock of the caller's running kernel. */
  noteR(call: Call, lock: RLock): Promise<void>
}

export const pythonKernels = defineService<PythonKernels>('python.kernels')

/** What a Python kernel needs in order to start R beside itself. */
export interface RSupport {
  /** What its sandbox must hold. */
  folders(settings: Settings): string[]
  bootSettings(settings: Settings): object
}

export const rSupport = defineExtensionPoint<RSupport>('python.r')
