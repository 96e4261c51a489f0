import { toSeconds } from 'labhost/plugins/remote-compute/contract'
import { clip, inert } from '#lib/wording'

export type Standing =
  | { state: 'running'; secondsLeft: number | null }
  | { state: 'waiting'; message: string }
  /** `isCertain` is false while Slurm has yet to say how it ended. */
  | { state: 'ended'; because: string; isCertain: boolean }

const endings: [RegExp, string][] = [
  [/OUT_OF_MEMORY|oom[-_]kill|exceeded (job )?memory limit/i, 'was killed for using more memory than it was given'],
  [/TIMEOUT|DEADLINE|TimeLimit|DUE TO TIME LIMIT/, 'reached its time limit'],
  [/PREEMPT/, 'was preempted'],
  [/NODE[_ ]FAIL|BOOT_FAIL/, 'lost its node'],
  [/CANCELLED/, 'was cancelled'],
]
const waiting = /^(PENDING|CONFIGURING|REQUEUE\w*|RESV_DEL_HOLD|SUSPENDED|STOPPED)$/

/** Reads the line of `joinScript`: the state, Slurm's number, the time left, its reason and estimate, and last words. */
export function standingOf(line: string, alias: string): Standing {
  const [state = '', job = '', left = '', reason = '', start = '', note = '', log = ''] = inert(line).split('|')
  // Slurm leaves out hours that are zero.
  if (state === 'RUNNING') return { state: 'running', secondsLeft: toSeconds(left.replace(/^(\d+):(\d+)$/, '$1m$2s')) }
  if (waiting.test(state)) {
    const why = reason && reason !== 'None' ? ` Its reason: ${clip(reason, 200)}.` : ''
    const estimate = /^\d/.test(start)
      ? `Slurm expects it to start at ${start}, by its own clock.`
      : 'Slurm has no estimate yet.'
    return {
      state: 'waiting',
      message: `The kernel waits on "${alias}", where Slurm's job ${job} is ${state}.${why} ${estimate}`,
    }
  }
  const bySlurm = endings.find(([pattern]) => pattern.test(`${state} ${reason} ${log}`))?.[1]
  const isOwnChoice = note.includes('nothing to do')
  if (bySlurm && !isOwnChoice)
    return { state: 'ended', because: `its allocation on "${alias}" ${bySlurm}`, isCertain: true }
  const cause =
    note || (log.trim() ? `it ended, saying: ${log.trim().slice(-300)}` : 'it ended, perhaps as the machine restarted')
  return { state: 'ended', because: `on "${alias}", ${cause}`, isCertain: isOwnChoice || state !== 'COMPLETING' }
}
