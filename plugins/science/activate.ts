import type { databaseListing } from 'labhost/plugins/capabilities/contract'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type Call, HostError, type Implementation, type PluginContext } from '#sdk'
import { ResultCache } from './cache.ts'
import { runCanary, storedResults, storeResults } from './canary.ts'
import { Catalogue } from './catalogue.ts'
import { Evidence } from './evidence.ts'
import type { Connector } from './kit/connector.ts'
import { download, wantedFile } from './kit/download.ts'
import { fetchRecords } from './kit/fetch.ts'
import { readIds } from './kit/ids.ts'
import { RateLimiter } from './kit/rate-limiter.ts'
import { Retrieval } from './kit/retrieval.ts'
import { readFilters, search } from './kit/search.ts'
import { httpTransport, type Route } from './kit/transport.ts'
import { unknownName } from './kit/wording.ts'
import { listingOf } from './listing.ts'
import type { methods } from './methods.ts'
import type { needs } from './needs.ts'
import type { Options } from './options.ts'
import type { SearchResult } from './results.ts'

export function activate(
  context: PluginContext<Options, typeof needs>,
): Implementation<typeof methods, { listing: typeof databaseListing }> {
  const { options, settings, db } = context
  const catalogue = new Catalogue(context.needs.connectors, settings.flags)
  const limiter = new RateLimiter(db)
  const cache = new ResultCache(options)
  const evidence = context.needs.artifacts && new Evidence(context.needs.artifacts, context.secrets)
  refuseMisspeltNames(options, catalogue.all)

  function files(): WorkspaceFiles {
    if (context.needs.files) return context.needs.files
    throw new HostError('unavailable', 'science.download saves through the files plugin. Add it to "plugins".')
  }

  function keyOf({ key }: Connector): string | undefined {
    const given = key && (settings.env[key.variable] || options.keys[key.name])?.trim()
    return given ? context.secrets.resolve(given) : undefined
  }

  function routeTo(connector: Connector, call: Call, timeoutSeconds: number): Route {
    const { mirror, retries, retryDelaySeconds, contactEmail: contact } = options
    const key = keyOf(connector)
    const allowed = (key && connector.key?.perSecond) || connector.rate.perSecond
    const perSecond = options.requestsPerSecond[connector.id] ?? allowed
    return { connector, call, limiter, perSecond, key, contact, mirror, retries, retryDelaySeconds, timeoutSeconds }
  }

  /** Every search and fetch ends here. */
  async function answer<Result extends SearchResult>(
    route: Route,
    question: unknown,
    work: (retrieval: Retrieval) => Promise<Result>,
  ): Promise<Result> {
    let result = cache.get<Result>(question, route.call.track)
    if (!result) {
      const retrieval = retrievalOver(route)
      result = await work(retrieval)
      if (!retrieval.isPartial) cache.set(question, result, retrieval.exchanges)
    }
    for (const warning of result.warnings) route.call.notice('science_warning', warning)
    return { ...result, version_id: (await evidence?.keepResult(route.call, question, result)) ?? null }
  }

  return {
    listing: listingOf(catalogue),

    listDatabases: ({ domain }) => catalogue.list(domain),

    async search({ database, timeout, ...input }, call) {
      const connector = catalogue.find(database)
      const asked = { ...input, filters: readFilters(connector, input.filters) }
      const question = [database, asked.query, asked.filters, asked.limit, asked.cursor]
      return answer(routeTo(connector, call, timeout), question, (retrieval) => search(retrieval, asked))
    },

    async fetch({ database, ids, timeout }, call) {
      const connector = catalogue.find(database)
      const asked = readIds(connector, ids)
      return answer(routeTo(connector, call, timeout), [database, asked], (retrieval) => fetchRecords(retrieval, asked))
    },

    download: {
      async guard(input, call) {
        const { path } = wantedFile(catalogue.find(input.database), input)
        const { target = path, aliases = [], needsPerson } = await files().assess(call, path, 'write')
        // The target stays the database, as in the other methods. A rule can still deny by path.
        return { aliases: [target, ...aliases], needsPerson }
      },
      async handle(input, call) {
        const wanted = wantedFile(catalogue.find(input.database), input)
        const route = routeTo(wanted.connector, call, input.timeout)
        const saved = await download(wanted, {
          transport: httpTransport({ ...route, streams: true }),
          lookups: retrievalOver(route),
          maxBytes: options.downloadBytes,
          write: (content) => files().write(call, wanted.path, content, { overwrite: input.overwrite }),
        })
        for (const warning of saved.warnings) call.notice('science_warning', warning)
        return { ...saved, version_id: (await evidence?.keepDownload(call, saved)) ?? null }
      },
    },

    async canary({ databases, timeout }, call) {
      const chosen = databases ? [...new Set(databases)].map((id) => catalogue.find(id)) : catalogue.enabled
      const retrievals = chosen.map((connector) => retrievalOver(routeTo(connector, call, timeout)))
      const connectors = await runCanary(retrievals, options.mirror !== undefined)
      // A cancelled probe says nothing about its upstream.
      call.signal.throwIfAborted()
      storeResults(db, connectors)
      return { connectors }
    },

    canaryHistory({ databases, limit }) {
      const chosen = databases?.map((id) => catalogue.known(id)) ?? catalogue.all
      return { connectors: chosen.flatMap(({ id }) => storedResults(db, id, limit)) }
    },
  }
}

function retrievalOver(route: Route): Retrieval {
  return new Retrieval(route.connector, httpTransport(route))
}

function refuseMisspeltNames({ keys, requestsPerSecond }: Options, connectors: Connector[]): void {
  const check = (option: string, given: object, valid: string[]): void => {
    const unknown = Object.keys(given).find((name) => !valid.includes(name))
    if (unknown !== undefined) throw unknownName(`name in options.science.${option}`, unknown, valid)
  }
  check('keys', keys, [...new Set(connectors.flatMap(({ key }) => key?.name ?? []))])
  check(
    'requestsPerSecond',
    requestsPerSecond,
    connectors.map(({ id }) => id),
  )
}
