import { hash } from 'node:crypto'
import { LRUCache } from 'lru-cache'

/** What a person has just let this process write, which a kernel's guard must not take for its cell's doing. */
const approved = new LRUCache<string, true>({ max: 1000 })

export function noteApproved(path: string, sha256: string): void {
  approved.set(`${sha256} ${path}`, true)
}

export function isApproved(path: string, content: Uint8Array): boolean {
  return approved.has(`${hash('sha256', content)} ${path}`)
}
