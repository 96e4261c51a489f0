// A manifest as a connector. This only makes closures, so it costs next to nothing.

import { HostError } from '#sdk'
import type { Connector, Download, Operation as KitOperation, Paging, Tools } from '../kit/connector.ts'
import { Answer } from './answer.ts'
import { shapeOf } from './arguments.ts'
import { Evaluator } from './expression.ts'
import { firstMatch, regex, text } from './functions.ts'
import { linkFrom } from './records.ts'
import { addressOf, endpointOf, fillAddress } from './requests.ts'
import { type Page, Run } from './run.ts'
import { type Bundled, type Manifest, type Operation, originsOf } from './schema.ts'
import { expressionsIn } from './templates.ts'

const usualRate = 2

/** `like` is the connector that it shares its access with. */
export function connectorOf(manifest: Bundled, like?: Connector): Connector {
  const { id, source, summary, domain, type, licence, cite, flag, version, rate = usualRate, key, ids } = manifest
  const { search, fetch } = manifest.operations
  const place = key?.header ? { header: key.header } : { parameter: key?.parameter ?? '' }
  const { query, ...filters } = search?.probe.input ?? {}
  return {
    id,
    source,
    summary,
    domain,
    type,
    licence,
    cite,
    flag,
    version,
    origins: [...new Set([...originsOf(manifest), ...(like?.origins ?? [])])],
    rate: like?.rate ?? { perSecond: rate },
    key: like?.key ?? (key && { name: id, variable: key.variable, perSecond: key.rate, ...place }),
    contactParameter: like?.contactParameter ?? manifest.contact,
    refusal: (body) =>
      like?.refusal?.(body) ??
      (manifest.refused &&
        new Answer({ status: 200, headers: new Headers(), text: '', body }, {}).says(manifest.refused)),
    release: (reply) => manifest.release && new Answer(reply, {}).says(manifest.release),
    link: (id) => linkFrom(manifest.link, { id }) ?? manifest.base,
    ...partsOf(manifest),
    keywords: { search: search?.keywords, fetch: fetch?.keywords },
    probe: (search ?? fetch) && {
      query: text(query) ?? undefined,
      filters,
      id: (search ?? fetch)?.probe.finds ?? '',
      fetchId: fetch?.probe.finds,
    },
    ...(search && searchOf(manifest, search)),
    ...(fetch && fetchOf(manifest, fetch)),
    parseId: ids && ((given) => idIn(given, ids) ?? idIn(given.slice(given.lastIndexOf('/') + 1), ids)),
    downloads: Object.fromEntries(
      Object.entries(manifest.downloads ?? {}).map(([name, each]) => [name, downloadOf(manifest, each)]),
    ),
  }
}

/** A connector in TypeScript, with the operations of a manifest too. */
export function extended(connector: Connector, manifest: Pick<Manifest, 'base' | 'operations'>): Connector {
  const { endpoints, operations } = partsOf({ ...manifest, source: connector.source, link: '' })
  return {
    ...connector,
    endpoints: { ...connector.endpoints, ...endpoints },
    operations: { ...connector.operations, ...operations },
  }
}

type Runnable = Pick<Manifest, 'base' | 'operations' | 'link' | 'source' | 'key'>

function partsOf(manifest: Runnable): Pick<Connector, 'endpoints' | 'operations'> {
  const all = Object.entries(manifest.operations)
  const requests = all.flatMap(([name, { steps = {}, request }]) => [
    ...Object.entries(steps).map(([step, each]) => [`${name}.${step}`, each] as const),
    [name, request] as const,
  ])
  const own = all.filter(([name]) => name !== 'search' && name !== 'fetch')
  return {
    endpoints: Object.fromEntries(requests.map(([name, request]) => [name, endpointOf(manifest, request)])),
    operations: Object.fromEntries(own.map(([name, operation]) => [name, operationOf(manifest, name, operation)])),
  }
}

function operationOf(manifest: Runnable, name: string, operation: Operation): KitOperation {
  const { summary = '', keywords, type, batch, probe } = operation
  let shape: KitOperation['input'] | undefined
  return {
    summary,
    keywords,
    type,
    get input() {
      shape ??= shapeOf(operation)
      return shape
    },
    paging: batch ? undefined : pagingOf(operation),
    probe: { input: probe.input ?? {}, id: probe.finds },
    async run(request) {
      const run = new Run(manifest, name, operation, request)
      return asHits(operation, await (batch ? run.batches(request.input) : run.page(request.input, request)))
    },
  }
}

function searchOf(manifest: Manifest, operation: Operation): Pick<Connector, 'search' | 'filters' | 'paging'> {
  const usual = Object.entries(operation.input ?? {}).map(([name, each]) => [
    name,
    typeof each === 'string' ? undefined : each.default,
  ])
  return {
    filters: shapeOf(operation),
    paging: pagingOf(operation),
    search: async (request) => {
      const input = { ...Object.fromEntries(usual), ...request.filters, query: request.query }
      return asHits(operation, await new Run(manifest, 'search', operation, request).page(input, request))
    },
  }
}

function fetchOf(manifest: Manifest, operation: Operation): Pick<Connector, 'fetch' | 'batchSize'> {
  return { batchSize: operation.batch ?? 1, fetch: ({ ids, ...tools }) => fetchRows(manifest, operation, ids, tools) }
}

async function fetchRows(manifest: Manifest, operation: Operation, ids: string[], tools: Tools): Promise<Page['rows']> {
  const run = new Run(manifest, 'fetch', operation, tools)
  return (await run.page({ ids, id: ids[0] }, { size: ids.length, offset: 0, token: undefined })).rows
}

function downloadOf(
  manifest: Manifest,
  { url, begins, extension }: NonNullable<Manifest['downloads']>[string],
): Download {
  const [only] = expressionsIn(url)
  const isGiven = url === `\${${only}}`
  return {
    url: manifest.base,
    extension,
    begins: { test: (head) => regex(begins).matcher(head).find() },
    async address({ ids: [id = ''], ...tools }) {
      if (!isGiven) return fillAddress(addressOf(manifest.base, url), new Evaluator({ id }))
      const { fetch } = manifest.operations
      const [row] = fetch ? await fetchRows(manifest, fetch, [id], tools) : []
      const address = row && text(new Evaluator(row.attributes).evaluate(only ?? ''))
      if (address) return address
      throw new HostError(
        'not_found',
        `${manifest.source} has no such file for ${id}. Check the id with science.fetch.`,
      )
    },
  }
}

function pagingOf({ paging }: Operation): Paging {
  return paging ? { by: 'token', size: paging.size, reach: paging.reach } : { by: 'none' }
}

function asHits({ record }: Operation, { rows, ...page }: Page): Awaited<ReturnType<KitOperation['run']>> {
  return record ? { ...page, rows } : { ...page, ids: rows.map(({ id }) => id) }
}

function idIn(given: string, { pattern, case: letters }: NonNullable<Manifest['ids']>): string | undefined {
  const id = firstMatch(`(?i)^(?:${pattern})$`, given) ?? undefined
  return letters === 'upper' ? id?.toUpperCase() : letters === 'lower' ? id?.toLowerCase() : id
}
