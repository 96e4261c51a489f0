import type { Written } from 'labhost/plugins/files/contract'
import { HostError } from '#sdk'
import type { DownloadResult } from '../results.ts'
import { parseBody, readWhole } from './body.ts'
import type { Connector, Download, RequestParts } from './connector.ts'
import { provenanceOf } from './envelope.ts'
import { failureIn } from './failures.ts'
import { FileCheck } from './file-check.ts'
import { type AskedId, exampleId, readIds } from './ids.ts'
import { buildRequest } from './outgoing.ts'
import { digestOf, type Retrieval } from './retrieval.ts'
import type { Incoming, Transport } from './transport.ts'
import { obsoleteWarnings, versionWarnings } from './versions.ts'
import { unknownName } from './wording.ts'

export interface WantedFile extends AskedId {
  connector: Connector
  format: string
  download: Download
  path: string
  /** What the download's `query` gave. */
  query?: RequestParts['query']
}

/** A format goes by its name or by its extension, as `mmcif` and `cif` do. */
export function wantedFile(
  connector: Connector,
  input: { id: string | number; format: string; path?: string },
): WantedFile {
  const offered = Object.entries(connector.downloads ?? {})
  const named = input.format.replace(/^\./, '')
  const [format, download] = offered.find(([name, { extension }]) => named === name || named === extension) ?? []
  if (!format || !download)
    throw unknownName(`format for ${connector.id}`, named, Object.keys(connector.downloads ?? {}))
  const [asked] = readIds(connector, [input.id])
  if (!asked) throw new HostError('invalid_input', `The id is blank. Give one such as "${exampleId(connector)}".`)
  const path = input.path ?? `${asked.id.replace(/[^\w.-]/g, '_')}.${download.extension ?? format}`
  return { ...asked, connector, format, download, path }
}

interface DownloadContext {
  transport: Transport
  /** For any further request that the connector or a check needs. */
  lookups: Retrieval
  maxBytes: number
  /** It must leave nothing behind if its content throws, since a file is known to be good only at its end. */
  write(content: AsyncIterable<Uint8Array>): Promise<Written>
}

export async function download(
  asked: WantedFile,
  { transport, lookups, maxBytes, write }: DownloadContext,
): Promise<DownloadResult> {
  const { connector, id, versionedId, format } = asked
  const query = await lookups.run(async () => asked.download.query?.({ id, request: lookups.request }))
  const wanted = { ...asked, query }
  const url = await lookups.run(async () => asked.download.address?.({ ids: [id], ...lookups.tools }))
  const request = buildRequest(format, wanted.download, { url, path: { id }, query })
  const earlier = lookups.exchanges.length
  return transport(request, async (incoming) => {
    if (incoming.status !== 200) throw await explainStatus(wanted, incoming)
    const check = new FileCheck(wanted, incoming.headers, lookups)
    const written = await write(check.watch(incoming.chunks, maxBytes))
    const responses = lookups.exchanges
      .map(({ digest }) => digest)
      .toSpliced(earlier, 0, digestOf(request, incoming, written.sha256, written.bytes))
    const provenance = provenanceOf(connector, { query: versionedId ?? id, filters: {} }, responses)
    return {
      ...written,
      warnings: [...identityWarnings(wanted, check.head), ...check.warnings, ...lookups.warnings],
      version_id: null,
      provenance: { ...provenance, request_url: request.url.href },
    }
  })
}

function identityWarnings(wanted: WantedFile, head: string): string[] {
  const { connector, download } = wanted
  const { id = wanted.id, ...held } = download.identify?.(head, wanted.id) ?? {}
  const isOther = id.toLowerCase() !== wanted.id.toLowerCase()
  return [
    ...(isOther ? [`${connector.source} gave ${id} in place of ${wanted.id}.`] : []),
    ...versionWarnings(connector, [{ asked: wanted, row: held }]),
    ...obsoleteWarnings(connector, [{ id, ...held }]),
  ]
}

async function explainStatus({ connector, id, format, download }: WantedFile, incoming: Incoming): Promise<HostError> {
  const { status, headers, chunks } = incoming
  const body = parseBody(await readWhole(connector, chunks))
  const reply = { status, headers, body: body.doc, text: body.text }
  if (status === 404 || download.notFound?.test(body.text)) {
    return new HostError(
      'not_found',
      `${connector.source} has no ${format} file for ${id}. Check the id with science.fetch.`,
    )
  }
  const unexpected = `${connector.source} answered with status ${status}, and no file.`
  return failureIn(connector, reply, body) ?? new HostError('upstream_error', unexpected)
}
