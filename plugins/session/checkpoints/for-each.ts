import { setImmediate } from 'node:timers/promises'

/** Enough to keep the disk busy while some files wait to be synced. */
const atOnce = 8

/** Works on a few items at a time. After a failure it starts no more, and throws only once all have stopped. */
export async function forEach<Item>(
  items: Item[],
  signal: AbortSignal,
  work: (item: Item) => Promise<unknown>,
): Promise<void> {
  const failures: unknown[] = []
  const queue = items.values()
  async function workThrough(): Promise<void> {
    for (const item of queue) {
      if (failures.length > 0 || signal.aborted) return
      await work(item).catch((error) => failures.push(error))
      // Work that needs no disk would otherwise keep every other call waiting.
      await setImmediate()
    }
  }
  await Promise.all(Array.from({ length: atOnce }, workThrough))
  signal.throwIfAborted()
  if (failures.length > 0) throw failures[0]
}
