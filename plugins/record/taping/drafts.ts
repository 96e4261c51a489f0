import type { Draft } from 'labhost/plugins/blobs/contract'
import pLimit from 'p-limit'
import type { Digest } from '#lib/hash'
import { type Mask, SecretScanner } from '#lib/secret-scanner'
import type { Session } from '#sdk'
import { tapeBlobs } from '../store.ts'

const syncsAtOnce = 8

/** Bytes on their way to the tape. They are all hashed, but not kept if they are too many or hold a secret. */
export class TapeDraft {
  /** Set once all the bytes have come. */
  sha256: string | undefined
  readonly blob: Draft
  readonly #scanner: SecretScanner
  #room: number

  constructor(session: Session, mask: Mask, maxBytes: number) {
    this.blob = tapeBlobs(session).draft()
    this.#scanner = new SecretScanner(mask)
    this.#room = maxBytes
  }

  get holdsSecret(): boolean {
    return this.#scanner.found
  }

  /** It never throws, since a full disk must not pass for the upstream's fault. The export names what is missing. */
  write(chunk: Uint8Array): void {
    if (this.#room >= 0) this.#scanner.add(chunk)
    this.#room -= chunk.length
    if (this.#scanner.found || this.#room < 0) void this.blob.discard()
    this.blob.append(chunk)
  }

  end(): Digest {
    // Even no bytes make a file.
    this.write(new Uint8Array())
    const digest = this.blob.digest()
    this.sha256 = digest.sha256
    return digest
  }

  async fill(chunks: AsyncIterable<Uint8Array>): Promise<Digest> {
    for await (const chunk of chunks) this.write(chunk)
    return this.end()
  }
}

/** Puts those that have ended on the tape, and discards them all. It comes before any entry that names them. */
export async function keepDrafts(session: Session, drafts: TapeDraft[]): Promise<void> {
  const [blobs, limit] = [tapeBlobs(session), pLimit(syncsAtOnce)]
  async function keep({ blob, sha256 }: TapeDraft): Promise<boolean> {
    const isAdded = sha256 !== undefined && !blobs.has(sha256) && (await blobs.add(blob).catch(() => false))
    await blob.discard()
    return isAdded
  }
  const added = await Promise.all(drafts.map((draft) => limit(keep, draft)))
  if (added.includes(true)) blobs.sync()
}
