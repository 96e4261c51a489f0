import { setTimeout as sleep } from 'node:timers/promises'
import type { databaseListing } from 'labhost/plugins/capabilities/contract'
import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { type Assessment, type Call, HostError, type Implementation, type PluginContext } from '#sdk'
import { ResultCache } from './cache.ts'
import { runCanary, storedResults, storeResults } from './canary.ts'
import { Catalogue } from './catalogue.ts'
import { fixtureName } from './check/fixtures.ts'
import bundled from './connectors/index.ts'
import { describeDatabase, describeOperations } from './descriptions.ts'
import { Evidence } from './evidence.ts'
import type { Connector } from './kit/connector.ts'
import { download, wantedFile } from './kit/download.ts'
import { fetchRecords } from './kit/fetch.ts'
import { readIds } from './kit/ids.ts'
import { readInput, runOperation } from './kit/operation.ts'
import { probeAll } from './kit/probe.ts'
import { RateLimiter } from './kit/rate-limiter.ts'
import { Retrieval } from './kit/retrieval.ts'
import { readFilters, search } from './kit/search.ts'
import { httpTransport, type Route } from './kit/transport.ts'
import { lacking, unknownName } from './kit/wording.ts'
import { listingOf } from './listing.ts'
import type { methods } from './methods.ts'
import type { needs } from './needs.ts'
import type { Options } from './options.ts'
import type { FetchResult, SearchResult } from './results.ts'

export function activate(
  context: PluginContext<Options, typeof needs>,
): Implementation<typeof methods, { listing: typeof databaseListing }> {
  const { options, settings, db } = context
  const catalogue = new Catalogue(
    context.needs.connectors.map(({ value }) => value),
    bundled.map(({ value }) => value),
    settings,
  )
  const limiter = new RateLimiter(db)
  const cache = new ResultCache(options)
  const evidence = context.needs.artifacts && new Evidence(context.needs.artifacts, context.secrets)
  refuseMisspeltNames(options, catalogue)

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
    const perSecond = options.requestsPerSecond[connector.id] ?? options.requestsPerSecond['*'] ?? allowed
    // The operator has granted these, perhaps since this host started.
    if (catalogue.isAdded(connector))
      for (const origin of connector.origins) call.egress.grant(new URL(origin).hostname)
    return { connector, call, limiter, perSecond, key, contact, mirror, retries, retryDelaySeconds, timeoutSeconds }
  }

  /** Every search, fetch and operation ends here. */
  async function answer<Result extends SearchResult>(
    route: Route,
    question: unknown,
    work: (retrieval: Retrieval) => Promise<Result>,
    isFresh = false,
  ): Promise<Result> {
    let result = isFresh ? undefined : cache.get<Result>(route.connector, question, route.call.track)
    if (!result) {
      const retrieval = retrievalOver(route)
      result = await work(retrieval)
      if (!retrieval.isPartial) cache.set(route.connector, question, result, retrieval.exchanges)
    }
    for (const warning of result.warnings) route.call.notice('science_warning', warning)
    return { ...result, version_id: (await evidence?.keepResult(route.call, question, result)) ?? null }
  }

  /** A rule is matched against the id itself, however the caller spelled it. */
  function idOf(database: string): string {
    return catalogue.idOf(database) ?? database
  }

  function namedAs(operation: string): (input: { database: string }) => Assessment {
    return ({ database }) => ({ target: idOf(database), aliases: [`${idOf(database)}/${operation}`] })
  }

  return {
    listing: listingOf(catalogue),

    listDatabases({ domain }) {
      const databases = catalogue.inDomain(domain).map(describeDatabase)
      return { domain, count: databases.length, databases, refused: catalogue.refusals }
    },

    describe({ database }) {
      const connector = catalogue.find(database)
      return { ...describeDatabase(connector), operations: describeOperations(connector) }
    },

    run: {
      guard: ({ database, operation }) => ({ target: `${idOf(database)}/${operation}`, aliases: [idOf(database)] }),
      async handle({ database, operation: name, input: given, limit, cursor, timeout, fresh }, call) {
        const connector = catalogue.find(database)
        // Through the dispatcher, so that the rules on those two methods hold here too.
        if (name === 'search' || name === 'fetch') {
          const { query, ...filters } = given
          const input = name === 'search' ? { query, filters, limit, cursor } : given
          const result = (await call.invoke(`science.${name}`, {
            ...input,
            database: connector.id,
            timeout,
            fresh,
          })) as FetchResult
          return { ...result, operation: name, unmapped: result.missing ?? [] }
        }
        const run = { name, input: readInput(connector, name, given), limit, cursor }
        return answer(
          routeTo(connector, call, timeout),
          [connector.id, run],
          (retrieval) => runOperation(retrieval, run),
          fresh,
        )
      },
    },

    search: {
      guard: namedAs('search'),
      async handle({ database, timeout, fresh, ...input }, call) {
        const connector = catalogue.find(database)
        if (!connector.search) throw lacking(connector, 'search')
        const asked = { ...input, filters: readFilters(connector, input.filters) }
        const question = [connector.id, asked.query, asked.filters, asked.limit, asked.cursor]
        return answer(routeTo(connector, call, timeout), question, (retrieval) => search(retrieval, asked), fresh)
      },
    },

    fetch: {
      guard: namedAs('fetch'),
      async handle({ database, ids, timeout, fresh }, call) {
        const connector = catalogue.find(database)
        if (!connector.fetch) throw lacking(connector, 'fetch')
        const asked = readIds(connector, ids)
        return answer(
          routeTo(connector, call, timeout),
          [connector.id, asked],
          (retrieval) => fetchRecords(retrieval, asked),
          fresh,
        )
      },
    },

    download: {
      async guard(input, call) {
        const { path } = wantedFile(catalogue.find(input.database), input)
        const { target = path, aliases = [], needsPerson } = await files().assess(call, path, 'write')
        // The target stays the database, as in the other methods. A rule can still deny by path.
        const named = namedAs('download')(input)
        return { ...named, aliases: [...(named.aliases ?? []), target, ...aliases], needsPerson }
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
      const retrievalFor = (connector: Connector): Retrieval => retrievalOver(routeTo(connector, call, timeout))
      const connectors = await runCanary(chosen, { db, mirrored: options.mirror !== undefined, retrievalFor })
      for (const { message } of databases ? [] : catalogue.refusals) call.notice('science_warning', message)
      // A cancelled probe says nothing about its upstream.
      call.signal.throwIfAborted()
      storeResults(db, connectors)
      return { connectors }
    },

    capture: {
      guard: namedAs('capture'),
      async handle({ database, timeout }, call) {
        const connector = catalogue.find(database)
        const probed = await probeAll(connector, () => retrievalOver(routeTo(connector, call, timeout)))
        const bodies = probed
          .flatMap(({ retrieval }) => retrieval.exchanges)
          .map(({ endpoint, bytes }) => [fixtureName(connector, endpoint), Buffer.from(bytes).toString()])
        const failures = probed.flatMap(({ name, status, message }) => (status === 'ok' ? [] : `${name}: ${message}`))
        // An upstream may quote the key.
        return context.secrets.mask(call.session, { bodies: Object.fromEntries(bodies), failures })
      },
    },

    canaryHistory({ databases, limit }) {
      const chosen = databases?.map((id) => catalogue.known(id)) ?? catalogue.all
      return { connectors: chosen.flatMap(({ id }) => storedResults(db, id, limit)) }
    },
  }
}

function retrievalOver(route: Route): Retrieval {
  const { connector, retryDelaySeconds, call } = route
  const pause = (looks: number): Promise<void> =>
    sleep(Math.min(20, looks) * retryDelaySeconds * 1000, undefined, { signal: call.signal })
  return new Retrieval(connector, httpTransport(route), pause)
}

function refuseMisspeltNames({ keys, requestsPerSecond }: Options, catalogue: Catalogue): void {
  const check = (option: string, given: object, valid: string[]): void => {
    const unknown = Object.keys(given).find((name) => !valid.includes(name))
    if (unknown !== undefined) throw unknownName(`name in options.science.${option}`, unknown, valid)
  }
  check('keys', keys, catalogue.keyNames)
  check('requestsPerSecond', requestsPerSecond, [...catalogue.ids, '*'])
}
