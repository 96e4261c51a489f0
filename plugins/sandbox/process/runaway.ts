import { freemem, totalmem } from 'node:os'
import type { Options } from '../options.ts'
import { availableMemory, type Usage, usageInSandbox, usageOfTree } from './memory.ts'
import type { SandboxProcesses } from './sandbox-processes.ts'

export interface Watched {
  pid: number
  sandbox: SandboxProcesses | undefined
  end(reason: string): void
}

const defaultShare = 0.9
/** About as fast as a process can fill memory, which decides how soon to look again. */
const bytesPerMs = 4e6
const pauseMs = { least: 20, sandboxed: 250, other: 1000 }

const inGiB = (bytes: number): string => `${(bytes / 2 ** 30).toPrecision(3)} GiB`

/** Ends a kernel that takes too much memory or starts too many processes. Returns the function that stops watching. */
export function watchForRunaway(
  watched: Watched,
  options: Pick<Options, 'maxMemoryBytes' | 'maxProcesses'>,
): () => void {
  const { pid, sandbox } = watched
  const { maxProcesses, maxMemoryBytes: maxBytes = defaultShare * availableMemory() } = options
  const longestMs = sandbox ? pauseMs.sandboxed : pauseMs.other
  let timer = setTimeout(check, pauseMs.least).unref()
  let isOver = false

  async function usage(): Promise<Usage> {
    if (!sandbox) return usageOfTree(pid)
    const processes = sandbox.folders().length
    // It cannot have more than the whole machine has in use.
    const inUse = totalmem() - freemem()
    const isClear = inUse < Math.min(maxBytes, totalmem() / 2)
    return isClear || processes > maxProcesses
      ? { bytes: isClear ? inUse : 0, processes }
      : usageInSandbox(sandbox, maxBytes)
  }

  function faultIn({ bytes, processes }: Usage): string | undefined {
    if (processes > maxProcesses) return `it started over ${maxProcesses} processes (options.kernel.maxProcesses)`
    if (bytes > maxBytes) return `it ran out of memory, at over ${inGiB(maxBytes)} (options.kernel.maxMemoryBytes)`
    // Other programs may have left less than the limit. macOS counts its caches as used, so it cannot tell.
    const isMachineFull = process.platform === 'linux' && freemem() < Math.min(totalmem() / 50, 2 ** 29)
    if (isMachineFull && bytes > totalmem() / 2)
      return `the machine ran out of memory, with ${inGiB(bytes)} in the kernel`
    return undefined
  }

  async function check(): Promise<void> {
    // It may be starting or ending.
    const used = await usage().catch(() => ({ bytes: 0, processes: 0 }))
    if (isOver) return
    const fault = faultIn(used)
    if (fault) return watched.end(fault)
    const room = Math.min(maxBytes - used.bytes, process.platform === 'linux' ? freemem() : Number.POSITIVE_INFINITY)
    timer = setTimeout(check, Math.min(longestMs, Math.max(pauseMs.least, room / bytesPerMs))).unref()
  }

  return () => {
    isOver = true
    clearTimeout(timer)
  }
}
