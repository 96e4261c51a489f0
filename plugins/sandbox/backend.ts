import type { Command } from '#lib/process-tree'
import type { FileLayout } from './layout.ts'

/** What one sandboxed process may touch. */
export interface WrapOptions {
  layout: FileLayout
  /** The sandbox is built, and its program then waits until it is told to proceed. */
  isHeld?: boolean
  /** A private folder that goes when the process does. Its `tmp` takes temporary files. */
  scratch: string
  /** It has the machine's network. */
  network: boolean
  /** Where it has no loopback of its own, the one port of the machine's that it may use. */
  proxyPort?: number
}

export interface Backend {
  kind: 'bubblewrap' | 'seatbelt'
  /** What every program needs to start. */
  systemPaths: readonly string[]
  /** How many paths it can guard in good time as it is built. */
  maxRestrictions: number
  wrap(command: Command, options: WrapOptions): Command
}
