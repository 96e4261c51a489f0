// What a connector is written against. The bundled connectors use nothing else.
import { ConfigError, type Contribution, contribute, defineExtensionPoint, type z } from '#sdk'
import type { Connector } from './kit/connector.ts'
import { manifestProblem } from './kit/manifest.ts'

export type {
  Connector,
  Doc,
  Download,
  DownloadRequest,
  Endpoint,
  FetchRequest,
  Operation,
  OperationRequest,
  Reply,
  RequestParts,
  Row,
  SearchPage,
  SearchRequest,
} from './kit/connector.ts'
export { filter } from './kit/filters.ts'
export type { CanaryResult, DownloadResult, FetchResult, RunResult, ScienceRecord, SearchResult } from './results.ts'

export const connectors = defineExtensionPoint<Connector>('science.connectors')

/**
 * Declares a database. List the result under a plugin's `contributes`.
 *
 * @example
 * export default definePlugin({ id: 'my-lab', apiVersion: 1, contributes: [defineConnector({ … })] })
 */
export function defineConnector<Names extends string, Filters extends z.ZodRawShape = Record<never, never>>(
  declared: Connector<Names, Filters>,
): Contribution<Connector> {
  const connector = declared as unknown as Connector
  const problem = manifestProblem(connector)
  if (problem) throw new ConfigError(`Connector ${JSON.stringify(connector.id)}: ${problem}`)
  return contribute(connectors, { id: connector.id, flag: connector.flag, value: connector })
}
