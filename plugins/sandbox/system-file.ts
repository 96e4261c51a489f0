import { readFileSync } from 'node:fs'
import { orElse } from '#lib/or-else'

/** The text of a file in `/etc`, `/proc` or `/sys`. Undefined if this system has none, or keeps it from us. */
export function systemFile(path: string): string | undefined {
  return orElse(() => readFileSync(path, 'utf8').trim())
}
