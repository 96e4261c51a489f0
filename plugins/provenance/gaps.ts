// Why a lineage may lack an input.
import type { Step } from './steps.ts'

export const inferredGap =
  'Version 0.1.0 recorded this, and not by statement. Its inputs are inferred: all that the kernel had read.'
export const missingGap = 'The record of a statement is gone, with its session or with a kernel that died.'

const unsupervised =
  'What C libraries and subprocesses open could not be seen here. That takes the sandbox, on Linux 5.5 or later.'

const byMark: Record<string, string> = {
  connection: 'made a connection of its own, so what it received is not recorded. Fetch data through host',
  outside: 'read a file that is in neither the workspace nor a mount',
  unseen: 'started a program whose files could not be seen',
  overflow: 'used more files than are recorded',
  unwatched: 'may have written in folders that could not be watched',
  task: 'left an asyncio task running, whose files count for whichever statement ran meanwhile',
  interrupted: 'was interrupted, and would go further if it ran again',
  fault: 'could not be followed',
}

export function gapsOf({ marks, cell_id }: Step): string[] {
  const worded = marks.flatMap((mark) =>
    Object.hasOwn(byMark, mark) ? `A statement of ${cell_id} ${byMark[mark]}.` : [],
  )
  return marks.includes('unsupervised') ? [unsupervised, ...worded] : worded
}
