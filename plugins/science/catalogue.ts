import { type Contribution, HostError, z } from '#sdk'
import type { Connector } from './kit/connector.ts'
import { unknownName } from './kit/wording.ts'
import type { methods } from './methods.ts'

type Listing = z.output<typeof methods.listDatabases.output>

/** The connectors that plugins contribute, as the flags leave them. */
export class Catalogue {
  readonly all: Connector[]
  readonly enabled: Connector[]

  constructor(contributions: readonly Contribution<Connector>[], flags: ReadonlySet<string>) {
    this.all = contributions.map(({ value }) => value)
    this.enabled = this.all.filter(({ flag }) => flag === undefined || flags.has(flag))
  }

  /** A connector, whether or not its flag is on. */
  known(database: string): Connector {
    const connector = this.all.find(({ id }) => id === database)
    if (connector) return connector
    const valid = this.enabled.map(({ id }) => id)
    throw unknownName('database', database, valid)
  }

  find(database: string): Connector {
    const connector = this.known(database)
    if (this.enabled.includes(connector)) return connector
    throw flaggedOff(`The database "${database}"`, connector)
  }

  list(domain: string): Listing {
    const isWanted = (connector: Connector): boolean => domain === 'all' || connector.domain === domain
    const databases = this.enabled.filter(isWanted).map(describe)
    if (databases.length > 0) return { domain, count: databases.length, databases }
    const hidden = this.all.find(isWanted)
    if (hidden) throw flaggedOff(`The domain "${domain}"`, hidden)
    throw unknownName('domain', domain, ['all', ...new Set(this.enabled.map((connector) => connector.domain))])
  }
}

function flaggedOff(subject: string, { flag }: Connector): HostError {
  return new HostError(
    'invalid_input',
    `${subject} needs the flag "${flag}". Start labhost with --flag ${flag}, or with LABHOST_FLAGS=${flag}.`,
  )
}

function describe(connector: Connector): Listing['databases'][number] {
  const { id, source, summary, domain, type, filters = {}, downloads = {}, probe } = connector
  const help = Object.entries(filters).map(([name, schema]) => [name, z.globalRegistry.get(schema)?.description ?? ''])
  return {
    id,
    source,
    summary,
    domain,
    type,
    filters: Object.keys(filters),
    filter_help: Object.fromEntries(help),
    formats: Object.keys(downloads),
    example: { query: probe.query, id: probe.id },
  }
}
