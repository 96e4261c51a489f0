import { afterAll, beforeAll } from 'vitest'
import { createSshd } from './sshd-server.ts'

/** One for a whole file. */
export function sharedSshd(options?: Parameters<typeof createSshd>[0]) {
  const { setUp, tearDown, ...sshd } = createSshd(options)
  beforeAll(async () => void (await setUp()))
  afterAll(tearDown)
  return sshd
}
