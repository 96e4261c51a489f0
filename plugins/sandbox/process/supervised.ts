import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { closeSync } from 'node:fs'
import { type Environment, HostError } from '#sdk'
import { Watchdog } from './watchdog.ts'

export interface Command {
  program: string
  args: readonly string[]
  cwd: string
  env: Environment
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

const logChars = 8000

/** Starts a process that cannot outlive the host. */
export async function supervise(
  { program, args, cwd, env, descriptors = [], isHeld }: Command,
  { watchdog = new Watchdog(), onOutput }: { watchdog?: Watchdog; onOutput?: (text: string) => void } = {},
): Promise<Supervised> {
  const more = [...descriptors, ...(isHeld ? (['pipe'] as const) : [])]
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ['ignore', 'pipe', 'pipe', ...more] })
  for (const descriptor of descriptors) closeSync(descriptor)
  if (child.pid === undefined) {
    const [[error]] = await Promise.all([once(child, 'error'), watchdog.cleanUp()])
    throw new HostError('unavailable', `Cannot run ${program} in ${cwd}: ${error.code}.`)
  }
  watchdog.watch(child.pid)

  let log = ''
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text: string) => {
      log = (log + text).slice(-logChars)
      onOutput?.(text)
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
