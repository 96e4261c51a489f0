import { appendFileSync, renameSync, rmSync, statSync, truncateSync } from 'node:fs'
import { dirname } from 'node:path'
import { StringDecoder } from 'node:string_decoder'
import { chunksOfSync } from '#lib/chunks'
import { syncToDisk } from '#lib/sync'
import type { Secrets, Session } from '#sdk'

export interface Masker {
  secrets: Pick<Secrets, 'mask' | 'maskPiece'>
  session: Session
}

/** Enough for the longest credential to be seen whole, wherever a piece ends. */
const overlapChars = 65_536

/** A text file that grows a piece at a time and holds no known secret, even one that spans pieces. */
export class MaskedFile {
  readonly #path: string
  readonly #masker: Masker
  #end = ''

  constructor(path: string, masker: Masker) {
    this.#path = path
    this.#masker = masker
  }

  append(text: string): void {
    const { secrets, session } = this.#masker
    const masked = secrets.mask(session, this.#takeBackUnfinished() + text)
    appendFileSync(this.#path, masked)
    this.#end = (this.#end + masked).slice(-overlapChars)
  }

  /** The start of a secret is taken back and not held back, since it may have been written before it was one. */
  #takeBackUnfinished(): string {
    const { secrets, session } = this.#masker
    // As the file now ends, if it has been masked since.
    const { masked, rest } = secrets.maskPiece(session, this.#end)
    if (!rest) return ''
    this.#end = masked
    truncateSync(this.#path, statSync(this.#path).size - Buffer.byteLength(rest))
    return rest
  }
}

/** Masks the secrets in a text file of any size. One that cannot be rewritten is removed, rather than keep them. */
export function maskFile(path: string, masker: Masker): void {
  if (!holdsSecret(path, masker)) return
  const draft = `${path}.draft`
  try {
    rmSync(draft, { force: true })
    const masked = new MaskedFile(draft, masker)
    for (const text of piecesOf(path)) masked.append(text)
    syncToDisk(draft)
    renameSync(draft, path)
  } catch {
    for (const file of [draft, path]) rmSync(file, { force: true })
  }
  syncToDisk(dirname(path))
}

function holdsSecret(path: string, { secrets, session }: Masker): boolean {
  let text = ''
  for (const piece of piecesOf(path)) {
    text = text.slice(-overlapChars) + piece
    if (secrets.mask(session, text) !== text) return true
  }
  return false
}

function* piecesOf(path: string): Generator<string> {
  const decoder = new StringDecoder()
  for (const chunk of chunksOfSync(path)) yield decoder.write(chunk)
}
