import { execFile } from 'node:child_process'
import { readFile, statfs } from 'node:fs/promises'
import { totalmem } from 'node:os'
import { promisify } from 'node:util'
import { getOrSet } from '#lib/maps'
import { systemFile } from '../system-file.ts'
import { fieldOf, type SandboxProcesses } from './sandbox-processes.ts'

export interface Usage {
  /** What cannot be dropped and read again, so a mapped file does not count. */
  bytes: number
  processes: number
}

/** The machine's memory, or less if a cgroup above this process says so, as those of containers and Slurm jobs do. */
export function availableMemory(read = systemFile): number {
  const files = (read('/proc/self/cgroup') ?? '').split('\n').flatMap((line) => {
    const [, controllers, group = ''] = /^\d+:([^:]*):(.*)/.exec(line) ?? []
    const isUnified = controllers === ''
    if (!isUnified && !controllers?.split(',').includes('memory')) return []
    const folders = group.split('/').map((_, index, parts) => parts.slice(0, index + 1).join('/'))
    return folders.map((folder) =>
      isUnified ? `/sys/fs/cgroup${folder}/memory.max` : `/sys/fs/cgroup/memory${folder}/memory.limit_in_bytes`,
    )
  })
  return Math.min(totalmem(), ...files.map((file) => Number(read(file)) || Number.POSITIVE_INFINITY))
}

/** Forked workers share pages. Counting each page once is slow, so that is done only above `exactAbove`. */
export async function usageInSandbox(sandbox: SandboxProcesses, exactAbove: number): Promise<Usage> {
  const folders = sandbox.folders()
  const { blocks, bfree, bsize } = await statfs(`${sandbox.root}/dev/shm`)
  const total = async (file: string, own: string[], shared: string): Promise<number | undefined> => {
    const texts = await Promise.all(folders.map((folder) => readFile(`${folder}/${file}`, 'utf8').catch(() => '')))
    if (!texts.some((text) => text.includes(shared))) return undefined
    const sum = (names: string[]): number =>
      1024 * texts.reduce((all, text) => names.reduce((some, name) => some + fieldOf(text, name), all), 0)
    return sum(own) + Math.max(sum([shared]), (blocks - bfree) * bsize)
  }
  const most = (await total('status', ['RssAnon', 'VmSwap'], 'RssShmem')) ?? 0
  const exact = most > exactAbove ? await total('smaps_rollup', ['Pss_Anon', 'SwapPss'], 'Pss_Shmem') : undefined
  return { bytes: exact ?? most, processes: folders.length }
}

/** For a process and its descendants, where there is no `/proc` of their own to list them. */
export async function usageOfTree(pid: number): Promise<Usage> {
  const { stdout } = await promisify(execFile)('/bin/ps', ['-A', '-o', 'pid=,ppid=,rss='], { maxBuffer: 2 ** 26 })
  const children = new Map<number, number[][]>()
  const rows = stdout.split('\n').map((line) => line.trim().split(/\s+/).map(Number))
  for (const row of rows) getOrSet(children, row[1] ?? 0, () => []).push(row)
  const tree = rows.filter(([each]) => each === pid)
  for (const [each = 0] of tree) tree.push(...(children.get(each) ?? []))
  // Forked workers share their parent's pages, so a sum would end a kernel that fits.
  return { bytes: 1024 * Math.max(0, ...tree.map(([, , resident = 0]) => resident)), processes: tree.length }
}
