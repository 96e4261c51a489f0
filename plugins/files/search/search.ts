import type { ResolvedPath } from '../disk/disk.ts'
import { Smallest } from './collection.ts'
import type { Glob } from './pattern.ts'
import type { Scope } from './scan.ts'
import { Skips } from './skips.ts'

const mostNamed = 20

/** One call of grep. */
export interface Search extends Scope {
  pattern: string
  start: ResolvedPath
  include: Glob | undefined
  signal: AbortSignal
  mostHits: number
  textBytes: number
  /** A person has allowed this search of what may hold credentials. */
  isApproved: boolean
}

/** How many lines match, in all and in the first files. */
export class Counts {
  lines = 0
  incomplete: string | null = null
  readonly skips = new Skips()
  readonly withheld = new Smallest<string>(mostNamed)
  readonly notUtf8 = new Smallest<string>(mostNamed)
  readonly files: Smallest<{ path: string; lines: number }>

  constructor({ mostHits }: Search) {
    this.files = new Smallest(mostHits)
  }

  add(path: string, lines: number): void {
    this.lines += lines
    this.files.offer(path, { path, lines })
  }
}
