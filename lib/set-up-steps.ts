import { type Command, supervise, untilExit } from './process-tree.ts'
import { clip, inert } from './wording.ts'

export type Step = [program: string, ...args: string[]]

interface StepOptions extends Pick<Command, 'cwd' | 'env'> {
  signal: AbortSignal
}

/** Throws the end of what the step printed, if it fails. */
export async function runStep([program, ...args]: Step, { cwd, env, signal }: StepOptions): Promise<void> {
  const { ok, log } = await untilExit(await supervise({ program, args, cwd, env }), signal)
  if (!ok) throw new Error(log.slice(-600))
}

export function condaCreate(conda: string, prefix: string, packages: readonly string[]): Step {
  return [conda, 'create', '--yes', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge', ...packages]
}

/** Takes a program's output as it comes, and shows its latest line, at most once a second. An error is left for the failure to tell. */
export function progressOf(show: (line: string) => void): (text: string) => void {
  let shownAt = 0
  let unfinished = ''
  return (text) => {
    const lines = (unfinished + text).split(/[\r\n]/)
    unfinished = (lines.pop() ?? '').slice(0, 1000)
    const line = lines.findLast((each) => each.trim() && !/^\s*error\b/i.test(each))
    if (!line || Date.now() - shownAt < 1000) return
    shownAt = Date.now()
    show(`  ${inert(clip(line.trim(), 120))}`)
  }
}
