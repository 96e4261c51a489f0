import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync } from 'node:fs'
import type { Writable } from 'node:stream'

// Waits for its stdin to close, which happens when the parent asks and also when the parent is killed.
// Each process is stopped before its children are listed, so that it cannot start another.
const script = `
family() { kill -STOP "$1" || return; for child in $(children "$1"); do family "$child"; done; echo "$1"; }
children() { pgrep -P "$1" || cat /proc/"$1"/task/*/children; }
warn() { kill -TERM $all; kill -CONT $all; for _ in 1 2 3 4 5 6 7 8 9 10; do kill -0 "-$pid" && sleep 0.1; done; }
read -r pid
read -r state
[ -z "$pid" ] || { all="$([ "$state" = exited ] || family "$pid") -$pid"; [ -z "$2" ] || warn; kill -KILL $all; }
[ -z "$1" ] || rm -rf "$1" || { sleep 1; chmod -R u+rwx "$1"; rm -rf "$1"; }`

interface WatchdogOptions {
  /** A folder to remove afterwards. */
  scratch?: string
  /** The processes get SIGTERM first, and a second to act on it. */
  graceful?: boolean
}

/**
 * Ends a process that was spawned `detached`, its group, and the descendants that have left that group.
 * Start it before the process or the folder exists, since this program can be killed at any moment.
 */
export class Watchdog {
  readonly #orders: Writable
  readonly #done: Promise<unknown>

  constructor({ scratch = '', graceful }: WatchdogOptions = {}) {
    const shell = spawn('/bin/sh', ['-c', script, 'labhost-watchdog', scratch, graceful ? 'graceful' : ''], {
      detached: true,
      stdio: ['pipe', 'ignore', 'ignore'],
      env: { PATH: '/usr/bin:/bin' },
    })
    // One that is already gone has nothing left to be told.
    this.#orders = shell.stdin.on('error', () => {})
    this.#done = once(shell, 'exit').catch(() => {})
  }

  watch(pid: number): void {
    this.#orders.write(`${pid}\n`)
  }

  /** Once the process has exited, its number may be another's, and only its group is killed. */
  async cleanUp(state?: 'exited'): Promise<void> {
    this.#orders.end(state && `${state}\n`)
    await this.#done
  }
}

export interface Command {
  program: string
  args: readonly string[]
  cwd: string
  env: Readonly<NodeJS.ProcessEnv>
  /** Open files that it gets as descriptors 3, 4 and so on. They are closed here once it has them. */
  descriptors?: readonly number[]
  /** It gets a pipe after those, and waits on it until it is told to proceed. */
  isHeld?: boolean
}

export interface Exit {
  code: number | null
  signal: NodeJS.Signals | null
}

export interface Supervised {
  pid: number
  exited: Promise<Exit>
  /** The end of what it wrote to stdout and stderr. */
  log(): string
  proceed(): void
  /** Kills it first, and then whatever is left of its process group. */
  kill(): void
  /** Kills it and all its descendants, and resolves when they are gone. */
  end(): Promise<void>
}

interface SuperviseOptions {
  watchdog?: Watchdog
  onOutput?(text: string, stream: 'stdout' | 'stderr'): void
}

export class CannotRun extends Error {}

const logChars = 8000

/** Starts a process that cannot outlive this one. Throws `CannotRun`. */
export async function supervise(
  { program, args, cwd, env, descriptors = [], isHeld }: Command,
  { watchdog = new Watchdog(), onOutput }: SuperviseOptions = {},
): Promise<Supervised> {
  const more = [...descriptors, ...(isHeld ? (['pipe'] as const) : [])]
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe', ...more] })
  for (const descriptor of descriptors) closeSync(descriptor)
  if (child.pid === undefined) {
    const [[error]] = await Promise.all([once(child, 'error'), watchdog.cleanUp()])
    throw new CannotRun(`Cannot run ${program} in ${cwd}: ${error.code}.`)
  }
  watchdog.watch(child.pid)

  let log = ''
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream]?.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-logChars)
      onOutput?.(text, stream)
    })
  }

  const pipesClosed = once(child, 'close')
  const exited = once(child, 'exit').then(async ([code, signal]): Promise<Exit> => {
    await watchdog.cleanUp('exited')
    // A daemon that left the process group may hold the pipes open for ever.
    const giveUp = setTimeout(() => void (child.stdout?.destroy() && child.stderr?.destroy()), 500)
    await pipesClosed
    clearTimeout(giveUp)
    return { code, signal }
  })

  return {
    pid: child.pid,
    exited,
    log: () => log.trim(),
    proceed: () => void (isHeld && child.stdio.at(-1)?.destroy()),
    kill: () => void child.kill('SIGKILL'),
    async end() {
      await watchdog.cleanUp()
      child.kill('SIGKILL')
      await exited
    },
  }
}

/** An aborted signal kills the process, and throws. */
export async function untilExit(running: Supervised, signal: AbortSignal): Promise<{ ok: boolean; log: string }> {
  const stop = (): void => void running.end()
  signal.addEventListener('abort', stop)
  if (signal.aborted) stop()
  const { code } = await running.exited
  signal.removeEventListener('abort', stop)
  signal.throwIfAborted()
  return { ok: code === 0, log: running.log() }
}

export function describeExit({ code, signal }: Exit): string {
  // bubblewrap reports a signal as a shell does.
  if (signal === 'SIGKILL' || code === 137) return 'it was killed, possibly for running out of memory'
  return signal ? `it died of ${signal}` : `it exited with status ${code}`
}
