import { isUtf8 } from 'node:buffer'
import {
  type McpServer,
  type ReadResourceResult,
  type Resource,
  ResourceNotFoundError,
  ResourceTemplate,
} from '@modelcontextprotocol/server'
import type { Version } from 'labhost/plugins/data/contract'
import type { SessionHandle } from '#sdk'
import { nullIf } from '#sdk/error-codes'
import { HostError } from '#sdk/errors'
import type { McpClientState } from './client-state.ts'

type Described = Pick<Version, 'filename' | 'content_type' | 'size_bytes'>
type Piece = Described & { base64: string; next_offset: number | null }

/** In base64, this stays under the 10 MB at which the official client drops a stdio connection. */
const maxBytes = 6 * 2 ** 20
const maxListed = 5000
const textual = /^text\/|[/+](json|xml|yaml)\b/

/** Artifacts as resources. Each is read through the dispatcher, so rules and the audit apply. */
export function offerArtifacts(server: McpServer, client: McpClientState): void {
  const template = new ResourceTemplate('labhost://sessions/{session}/artifacts/{version_id}', {
    list: async ({ mcpReq }) => ({ resources: await listAll(client, mcpReq.signal) }),
  })
  const listing = { title: 'Artifact', description: 'One version of a file that a session has saved.' }
  server.registerResource('artifact', template, listing, async ({ href }, { session, version_id }, { mcpReq }) => {
    const contents = await client
      .session(String(session))
      .then((handle) => read(handle, String(version_id), href, mcpReq.signal))
      .catch(nullIf('not_found', 'unknown_method'))
    if (!contents) throw new ResourceNotFoundError(href)
    return contents
  })
}

async function listAll(client: McpClientState, signal: AbortSignal): Promise<Resource[]> {
  const resources: Resource[] = []
  // Clients list as they connect, and most would leave an empty session behind.
  const defaultIds = client.access.resumes || client.defaultId ? [(await client.session()).id] : []
  for (const id of new Set([...defaultIds, ...client.usedSessions.rkeys()])) {
    const listed = await client
      .session(id)
      .then((session) => session.call<{ artifacts: Version[] }>('artifacts', { limit: maxListed }, { signal }))
      // The session may have been deleted, and the host may keep no artifacts.
      .catch(nullIf('not_found', 'unknown_method'))
    for (const { version_id, filename, content_type, size_bytes } of listed?.artifacts ?? []) {
      const uri = `labhost://sessions/${id}/artifacts/${version_id}`
      resources.push({ uri, name: filename, title: filename, mimeType: content_type, size: size_bytes })
    }
  }
  return resources
}

async function read(
  session: SessionHandle,
  version_id: string,
  uri: string,
  signal: AbortSignal,
): Promise<ReadResourceResult> {
  const pieces: Buffer[] = []
  for (let offset = 0; ; ) {
    const piece = await session.call<Piece>('artifact_read', { version_id, offset }, { signal })
    if (piece.size_bytes > maxBytes) {
      throw new HostError(
        'too_large',
        `${piece.filename} is over ${maxBytes / 2 ** 20} MiB, which is too large for a resource. Open it in a cell, at host.artifact_path("${version_id}").`,
      )
    }
    pieces.push(Buffer.from(piece.base64, 'base64'))
    if (piece.next_offset === null) return { contents: [{ uri, ...encode(Buffer.concat(pieces), piece.content_type) }] }
    offset = piece.next_offset
  }
}

function encode(bytes: Buffer, mimeType: string): { mimeType: string } & ({ text: string } | { blob: string }) {
  return textual.test(mimeType) && isUtf8(bytes)
    ? { mimeType, text: bytes.toString() }
    : { mimeType, blob: bytes.toString('base64') }
}
