import { SandboxOptions } from 'labhost/plugins/sandbox/contract'
import { z } from '#sdk'

/** With the sandbox's, since `labhost doctor` tries interpreters in one. */
export const Options = SandboxOptions.extend({
  /** The interpreter to use, above every other choice. */
  python: z.string().min(1).optional(),
  /** The name of one of the project's environments, or a file to build one from. It is above even `python`. */
  environment: z.string().min(1).optional(),
  /** A folder whose `.venv` holds the interpreter. */
  envDir: z.string().min(1).optional(),
  /** What goes into the environment that the host builds when it finds no ipykernel. */
  packages: z.array(z.string().min(1)).default(['ipykernel', 'pandas', 'matplotlib', 'anndata']),
})
export type Options = z.output<typeof Options>
