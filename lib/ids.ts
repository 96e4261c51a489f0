import { randomUUID } from 'node:crypto'

/** A random id that says what it names, such as `ses_3f9a0c1b7d2e4a58`. */
export function newId(prefix: string): string {
  const uuid = randomUUID()
  return `${prefix}_${uuid.slice(0, 8)}${uuid.slice(-8)}`
}
