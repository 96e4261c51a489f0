import { type Command, supervise, untilExit } from './process-tree.ts'

export type Step = [program: string, ...args: string[]]

interface StepOptions extends Pick<Command, 'cwd' | 'env'> {
  signal: AbortSignal
  onOutput?(text: string): void
}

/** Throws the end of what the step printed, if it fails. */
export async function runStep([program, ...args]: Step, { cwd, env, signal, onOutput }: StepOptions): Promise<void> {
  const { ok, log } = await untilExit(await supervise({ program, args, cwd, env }, { onOutput }), signal)
  if (!ok) throw new Error(log.slice(-600))
}

export function condaCreate(conda: string, prefix: string, packages: readonly string[]): Step {
  return [conda, 'create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...packages]
}
