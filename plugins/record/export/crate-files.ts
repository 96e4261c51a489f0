import { basename } from 'node:path'
import mime from 'mime'
import { Hasher } from '#lib/hash'
import { type Call, HostError, messageOf } from '#sdk'
import type { Context } from '../needs.ts'
import type { Options } from '../options.ts'
import { type Findings, search } from '../secrets/search.ts'
import { ExportCheck } from '../secrets/verdicts.ts'
import { readTaped, tapeBlobs } from '../store.ts'
import type { History } from './history.ts'
import type { Packed } from './metadata.ts'

/** A place where a file's bytes may still be. */
export interface Source {
  open(): AsyncIterable<Uint8Array>
  isOnTape?: boolean
}

interface Wanted {
  /** How a gap names it. */
  description: string
  folder: string
  name: string
  /** Default: by the name's extension. */
  contentType?: string | null
  /** Unknown for an input that is read only now. */
  sha256?: string
  bytes?: number
  /** Where to look if the tape has no sound copy. */
  source?: Source
}

export type CrateFile = Packed & Pick<Source, 'open'>

/** The files that go into a crate, each once. All are read and checked before any is packed. */
export class CrateFiles {
  readonly byChecksum = new Map<string, CrateFile>()
  /** The checksums of mounted data. Those bytes stay out under any name, as a copy or a version would have. */
  readonly cited = new Set<string>()
  readonly hadCredentials: boolean
  readonly #history: History
  readonly #options: Options
  readonly #check: ExportCheck
  readonly #call: Call

  constructor({ db, options }: Context, call: Call, history: History) {
    this.#history = history
    this.#options = options
    this.#check = new ExportCheck(db, call.session)
    this.hadCredentials = this.#check.hadCredentials
    this.#call = call
  }

  /** What cannot be had becomes a gap, with the reason from the first source that gives one. */
  async add(wanted: Wanted): Promise<CrateFile | undefined> {
    const [{ sha256 }, { session }] = [wanted, this.#call]
    const known = sha256 && this.byChecksum.get(sha256)
    if (known) return known
    if (sha256 && this.cited.has(sha256)) return undefined
    const taped = sha256 && tapeBlobs(session).has(sha256) && { open: () => readTaped(session, sha256), isOnTape: true }
    const reasons: string[] = []
    for (const source of [taped, wanted.source]) {
      if (!source) continue
      try {
        const file = await this.#inspect(wanted, source)
        if (!this.cited.has(file.sha256)) this.byChecksum.set(file.sha256, this.byChecksum.get(file.sha256) ?? file)
        return file
      } catch (error) {
        this.#call.signal.throwIfAborted()
        reasons.push(messageOf(error))
      }
    }
    const [reason = 'The tape has no copy: it was too large, or held a secret.'] = reasons
    this.#history.gaps.add(this.#history.masked(`${wanted.description} is left out. ${reason}`))
    return undefined
  }

  async #inspect(wanted: Wanted, { open, isOnTape = false }: Source): Promise<CrateFile> {
    const hasher = new Hasher()
    const { crateFileBytes } = this.#options
    async function* withinLimit(): AsyncIterable<Uint8Array> {
      for await (const chunk of hasher.through(open())) {
        if (Math.max(hasher.bytes, wanted.bytes ?? 0) > crateFileBytes)
          throw new HostError('too_large', `It is over ${crateFileBytes} bytes (options.record.crateFileBytes).`)
        yield chunk
      }
    }
    const findings = await this.#search(withinLimit())
    const { sha256, bytes } = hasher.digest()
    const refusal = this.#check.objection(wanted.sha256 ?? sha256, findings, isOnTape)
    if (refusal) throw new HostError('denied', refusal)
    if (sha256 !== (wanted.sha256 ?? sha256)) throw new HostError('conflict', 'It changed before it could be copied.')

    const { folder, contentType = mime.getType(wanted.name) } = wanted
    const { description, name } = this.#history.masked({ description: wanted.description, name: wanted.name })
    if (findings.unopened)
      this.#history.unsearched.add(`${description} holds ${findings.unopened}, which was not searched for secrets.`)
    const entry = `${folder}/${sha256.slice(0, 16)}/${portable(name)}`
    return { entry, description, contentType, sha256, bytes, open }
  }

  async #search(chunks: AsyncIterable<Uint8Array>): Promise<Findings> {
    const { knowsSecrets, maskKnown } = this.#history
    const mask = (text: string): string => {
      this.#call.signal.throwIfAborted()
      return maskKnown(text)
    }
    if (knowsSecrets || this.#check.hadCredentials) return search(chunks, mask, this.#options.unpackedBytes)
    // With nothing to look for, the bytes are only measured.
    for await (const _ of chunks) this.#call.signal.throwIfAborted()
    return { holdsSecret: false, isPacked: false }
  }
}

/** A name that every file system takes, and that needs no escaping in a URL. The manifest has the real one. */
function portable(name: string): string {
  return (
    basename(name)
      .slice(-100)
      .replace(/[^\w.-]|^\.|\.$/g, '_') || '_'
  )
}
