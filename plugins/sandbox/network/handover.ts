import { readFileSync } from 'node:fs'
import type { Handover } from './listeners.ts'

/** A Python module with `hand_over_listeners`, which takes the keys of a `Handover`. */
export function handoverSource(): string {
  return readFileSync(new URL('handover.py', import.meta.url), 'utf8')
}

/** A command line that opens the way out, and then becomes the one given, which must be a Python's. */
export function withNetwork(argv: string[], handover: Handover | null): string[] {
  const [python = ''] = argv
  const start =
    'import json, os, sys\nhand_over_listeners(**json.loads(sys.argv[1]))\nos.execv(sys.argv[2], sys.argv[2:])'
  return handover ? [python, '-ISc', `${handoverSource()}\n${start}`, JSON.stringify(handover), ...argv] : argv
}
