import type { Provenance } from 'labhost/plugins/provenance/contract'
import { errnoOf } from '#lib/errno'
import type { Digest } from '#lib/hash'
import { isPlainFile } from '#lib/no-follow/file'
import type { Call, HostAccess } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import type { Visitor, WorkspaceFiles, Written } from '../contract.ts'
import { notEmptyOrGone, requirePlainFile } from '../disk/disk.ts'
import { explain, refusal } from '../disk/failures.ts'
import { differs, type Write } from '../disk/write.ts'
import type { Options } from '../options.ts'
import type { Admitted } from '../rules/path-rules.ts'
import { collect, confirmer } from '../service.ts'
import { decode } from '../text/decode.ts'
import type { Loaded, TextFiles } from '../text/operations.ts'
import { type RemoteDisk, type RemoteFile, withDisk } from './disk.ts'
import { RemoteChecker } from './rules.ts'

/** A session's files on its target, under the same rules as here. */
export class RemoteFiles implements WorkspaceFiles, TextFiles {
  readonly checker: RemoteChecker
  readonly options: Options
  readonly provenance: Provenance
  readonly #host: HostAccess

  constructor(host: HostAccess, options: Options, provenance: Provenance) {
    this.checker = new RemoteChecker(host)
    this.options = options
    this.provenance = provenance
    this.#host = host
  }

  /** Words a system's error there as one about `name`. */
  onDisk<Result>(
    { session }: Pick<Call, 'session'>,
    name: string,
    work: (disk: RemoteDisk) => Promise<Result>,
  ): Promise<Result> {
    return withDisk(this.#host, session, work).catch((error) => Promise.reject(explain(error, name)))
  }

  assess: WorkspaceFiles['assess'] = (call, path, access) => this.checker.assess(call, path, access)

  batch = async (): Promise<WorkspaceFiles> => this

  open: WorkspaceFiles['open'] = async (call, path, { isInput = true } = {}) => {
    const { target } = await this.checker.admit(call, path, 'read')
    const { stamp, ...file } = await this.#open(call, target)
    call.track?.read(target.name)
    if (isInput) this.provenance.recordRead(call, target.path, stamp)
    return { path: target.name, ...file }
  }

  write: WorkspaceFiles['write'] = async (call, path, content, { isCopy, ...how } = {}) => {
    const { target } = await this.checker.admit(call, path, 'write')
    const confirm = confirmer(path, target, () => this.checker.admit(call, path, 'write'))
    const source = content instanceof Uint8Array ? { content: [content] } : { content, confirm }
    return this.provenance.recordChange(call, target.path, () => this.save(target, { ...how, ...source, call }), isCopy)
  }

  async remove(call: Call, path: string): Promise<void> {
    const { target } = await this.checker.admit(call, path, 'write')
    const remove = async (disk: RemoteDisk): Promise<void> => {
      requirePlainFile((await disk.look(target)).stats, target.name)
      await disk.remove(target, false)
    }
    await this.provenance.recordChange(call, target.path, () => this.onDisk(call, target.name, remove))
  }

  async removeEmptyFolder(call: Call, path: string): Promise<boolean> {
    const { target } = await this.checker.admit(call, path, 'write')
    return this.onDisk(call, target.name, (disk) =>
      disk.remove(target, true).then(
        () => true,
        (error) => (notEmptyOrGone.includes(errnoOf(error) ?? '') ? false : Promise.reject(error)),
      ),
    )
  }

  walk: WorkspaceFiles['walk'] = (call) => collect((visitor) => this.visit(call, visitor))

  async visit(call: Call, visitor: Visitor): Promise<string | null> {
    const { target, rules } = await this.checker.admit(call, '.', 'list')
    const { entries, unreadable, incomplete } = await this.scan(call, target, Number.MAX_SAFE_INTEGER)
    const entered = new Set([''])
    for (const { path, stats } of entries) {
      const real = `${target.path}/${path}`
      if (!entered.has(path.slice(0, Math.max(0, path.lastIndexOf('/'))))) continue
      if (rules.hides(real)) {
        if (rules.isDenied(real)) visitor.passOver({ path, reason: 'denied' })
      } else if (stats.isDirectory()) {
        if (visitor.enters(path)) entered.add(path)
      } else if (!stats.isFile()) visitor.passOver({ path, reason: stats.isSymbolicLink() ? 'link' : 'special' })
      else if (rules.isSensitive(real)) visitor.passOver({ path, reason: 'sensitive' })
      else if (isPlainFile(stats)) visitor.file({ path, stats })
      else visitor.passOver({ path, reason: 'hard_link' })
    }
    return incomplete ?? (unreadable.length > 0 ? `${unreadable.length} folder(s) could not be read.` : null)
  }

  async scan(
    call: Call,
    target: Admitted,
    depth: number,
  ): Promise<Awaited<ReturnType<RemoteDisk['walk']>> & { incomplete: string | null }> {
    const { scanEntries: max_entries, scanSeconds: seconds } = this.options
    const found = await this.onDisk(call, target.name, (disk) => disk.walk(target, { depth, max_entries, seconds }))
    const cut = `The scan stopped at ${max_entries} entries or ${seconds} s (the options files.scanEntries and files.scanSeconds).`
    return { ...found, incomplete: found.is_whole ? null : cut }
  }

  async load(call: Call, target: Admitted): Promise<Loaded> {
    const { handle, stats, stamp } = await this.#open(call, target)
    try {
      return { decoded: await decode(handle, stats.size, this.options.textBytes), stats, stamp }
    } finally {
      await handle.close()
    }
  }

  async save(target: Admitted, write: Write): Promise<Written> {
    const { call, content, mode, basedOn } = write
    const mayMatch = write.overwrite === false && !write.exclusive
    let sent: Digest | undefined
    const how = {
      mode,
      exclusive: write.exclusive || mayMatch,
      based_on: basedOn?.stamp ?? undefined,
      is_autorun: target.isAutorun,
      async confirm(digest: Digest): Promise<void> {
        await write.confirm?.()
        call.signal.throwIfAborted()
        sent = digest
      },
    }
    const digest = await this.onDisk(call, target.name, (disk) => disk.write(target, content, how)).catch(
      async (error) => {
        if (!mayMatch || !sent) throw error
        nullIf('conflict')(error)
        const file = await this.#open(call, target)
        if ((await file.digest().finally(() => file.handle.close())).sha256 === sent.sha256) return sent
        throw refusal('conflict', target.name, differs)
      },
    )
    const written = { path: target.name, ...digest }
    call.track?.file(written)
    return written
  }

  async #open(call: Pick<Call, 'session'>, target: Admitted): Promise<RemoteFile> {
    const file = await this.onDisk(call, target.name, (disk) => disk.open(target))
    if (!isPlainFile(file.stats)) await file.handle.close()
    requirePlainFile(file.stats, target.name)
    return file
  }
}
