import { spawn } from 'node:child_process'
import { once } from 'node:events'
import type { Writable } from 'node:stream'

// Waits for its stdin to close, which happens when the host asks and also when the host is killed.
// Each process is stopped before its children are listed, so that it cannot start another.
const script = `
end() { kill -STOP "$1" || return; for child in $(children "$1"); do end "$child"; done; kill -KILL "$1"; }
children() { pgrep -P "$1" || cat /proc/"$1"/task/*/children; }
read -r pid
read -r state
[ -z "$pid" ] || { [ "$state" = exited ] || end "$pid"; kill -KILL "-$pid"; }
[ -z "$1" ] || rm -rf "$1" || { sleep 1; chmod -R u+rwx "$1"; rm -rf "$1"; }`

/** Ends a process tree and removes its folder. It starts before either exists, since the host can die at any moment. */
export class Watchdog {
  readonly #orders: Writable
  readonly #done: Promise<unknown>

  constructor(scratch = '') {
    const shell = spawn('/bin/sh', ['-c', script, 'labhost-watchdog', scratch], {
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
