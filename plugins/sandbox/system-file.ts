import { readFileSync } from 'node:fs'

/** The text of a file in `/etc`, `/proc` or `/sys`. Undefined if this system has none, or keeps it from us. */
export function systemFile(path: string): string | undefined {
  try {
    return readFileSync(path, 'utf8').trim()
  } catch {
    return undefined
  }
}
