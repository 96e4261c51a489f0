import { stampAt } from 'labhost/plugins/provenance/contract'
import { getOrSet } from '#lib/maps'
import { HostError, messageOf, type Settings } from '#sdk'
import type { Connector } from './kit/connector.ts'
import { unknownName } from './kit/wording.ts'
import { bundledFiles } from './manifest/bundled.ts'
import { connectorOf, extended } from './manifest/connector.ts'
import { type Grant, grantFor, grantsFile, powersOf, readGrants } from './manifest/grants.ts'
import { readManifest } from './manifest/read.ts'

type Place = Pick<Settings, 'flags'> & Partial<Pick<Settings, 'dataDir' | 'cacheDir'>>

/** Every connector: plugins', labhost's own manifests, and the operator's. A manifest is read when it is first needed. */
export class Catalogue {
  readonly #written: Map<string, Connector>
  readonly #bundled = bundledFiles()
  readonly #place: Place
  readonly #own = new Map<string, Connector>()
  readonly #added = new Map<string, { stamp: string; outcome: Connector | HostError }>()
  #grants: { stamp: string | null; byId: Map<string, Grant> } = { stamp: null, byId: new Map() }

  /** `bundled` are those of `written` that came with labhost, and so have further operations in its manifests. */
  constructor(written: Connector[], bundled: readonly Connector[], place: Place) {
    this.#written = new Map(written.map((connector) => [connector.id, connector]))
    this.#place = place
    // A plugin that had such a name before labhost did keeps it.
    for (const connector of written) if (!bundled.includes(connector)) this.#bundled.delete(connector.id)
  }

  get ids(): string[] {
    return [...new Set([...this.#written.keys(), ...this.#bundled.keys(), ...this.#granted().keys()])]
  }

  /** Those that are not refused, whether or not their flags are on. */
  get all(): Connector[] {
    return this.ids.map((id) => this.#load(id)).filter((each): each is Connector => !(each instanceof HostError))
  }

  get enabled(): Connector[] {
    return this.all.filter((connector) => this.isOn(connector))
  }

  /** Why each added manifest that cannot be used is refused. */
  get refusals(): { id: string; message: string }[] {
    return [...this.#granted().keys()].flatMap((id) => {
      const outcome = this.#load(id)
      return outcome instanceof HostError ? { id, message: outcome.message } : []
    })
  }

  /** The names under which `options.science.keys` may have a key. A manifest's is its id. */
  get keyNames(): string[] {
    const written = [...this.#written.values()].flatMap(({ key }) => key?.name ?? [])
    return [...new Set([...written, ...this.ids.filter((id) => !this.#written.has(id))])]
  }

  isOn({ flag }: Connector): boolean {
    return flag === undefined || this.#place.flags.has(flag)
  }

  isAdded({ id }: Connector): boolean {
    return !this.#written.has(id) && !this.#bundled.has(id)
  }

  /** Python has no dash in a name. */
  idOf(database: string): string | undefined {
    const { ids } = this
    return ids.includes(database) ? database : ids.find((id) => id.replaceAll('-', '_') === database)
  }

  /** A connector, whether or not its flag is on. */
  known(database: string): Connector {
    const id = this.idOf(database)
    const outcome = id
      ? this.#load(id)
      : unknownName(
          'database',
          database,
          this.enabled.map((connector) => connector.id),
        )
    if (outcome instanceof HostError) throw outcome
    return outcome
  }

  find(database: string): Connector {
    const connector = this.known(database)
    if (this.isOn(connector)) return connector
    throw flaggedOff(`The database "${database}"`, connector)
  }

  inDomain(domain: string): Connector[] {
    const { all } = this
    const wanted = all.filter((connector) => domain === 'all' || connector.domain === domain)
    const [enabled, [hidden]] = [wanted.filter((connector) => this.isOn(connector)), wanted]
    if (enabled.length > 0) return enabled
    if (hidden) throw flaggedOff(`The domain "${domain}"`, hidden)
    throw unknownName('domain', domain, ['all', ...new Set(this.enabled.map((connector) => connector.domain))])
  }

  #load(id: string): Connector | HostError {
    const grant = this.#grants.byId.get(id)
    if (!grant || this.#written.has(id) || this.#bundled.has(id))
      return getOrSet(this.#own, id, () => this.#loadOwn(id))
    const stamp = JSON.stringify([stampAt(grant.file), grant])
    const known = this.#added.get(id)
    const outcome = known?.stamp === stamp ? known.outcome : this.#loadAdded(grant)
    this.#added.set(id, { stamp, outcome })
    return outcome
  }

  #loadOwn(id: string): Connector {
    const [written, file] = [this.#written.get(id), this.#bundled.get(id)]
    if (written && !file) return written
    const manifest = readManifest(file ?? '', {
      kind: written ? 'extension' : 'bundled',
      cacheDir: this.#place.cacheDir,
    })
    return written ? extended(written, manifest) : connectorOf(manifest, this.#written.get(manifest.like ?? ''))
  }

  #loadAdded(grant: Grant): Connector | HostError {
    try {
      const manifest = readManifest(grant.file, { cacheDir: this.#place.cacheDir })
      // It would be handed the key that is configured under that name.
      if ([...this.#written.values()].some(({ key }) => key?.name === manifest.id))
        throw new Error("Its id is the name of another database's key.")
      const beyond = powersOf(grantFor(manifest, grant.file), grant)
      if (beyond.length === 0) return connectorOf(manifest)
      const remedy = `An operator grants that with: labhost plugin add ${grant.file}`
      return new HostError(
        'denied',
        `The manifest of "${grant.id}" has changed. It would ${beyond.join(', and ')}. ${remedy}`,
      )
    } catch (error) {
      return new HostError('unavailable', `The manifest of "${grant.id}" is refused. ${messageOf(error)}`)
    }
  }

  #granted(): Map<string, Grant> {
    const { dataDir } = this.#place
    const stamp = dataDir ? stampAt(grantsFile(dataDir)) : null
    if (dataDir && stamp !== this.#grants.stamp)
      this.#grants = { stamp, byId: new Map(readGrants(dataDir).map((grant) => [grant.id, grant])) }
    return this.#grants.byId
  }
}

function flaggedOff(subject: string, { flag }: Connector): HostError {
  return new HostError(
    'invalid_input',
    `${subject} needs the flag "${flag}". Start labhost with --flag ${flag}, or with LABHOST_FLAGS=${flag}.`,
  )
}
