import { hash } from 'node:crypto'
import type { ArtifactStore } from 'labhost/plugins/data/contract'
import { stringifyJson } from '#lib/json'
import { type Call, HostError, messageOf, type Secrets } from '#sdk'
import type { DownloadResult, SearchResult } from './results.ts'

/** Keeps each answer as a version of an artifact, for the lineage of whatever is made from it. */
export class Evidence {
  readonly #store: ArtifactStore
  readonly #secrets: Secrets

  constructor(store: ArtifactStore, secrets: Secrets) {
    this.#store = store
    this.#secrets = secrets
  }

  /** Asking the same question again adds a version to the same artifact. */
  async keepResult(call: Call, question: unknown, found: SearchResult): Promise<string> {
    const { cached: _, version_id: __, ...result } = found
    const { provenance } = result
    const record = {
      query: result.query,
      endpoint: provenance.request_url,
      retrieved_at: provenance.retrieved_at,
      source_checksum: provenance.response_sha256,
      accessions: result.results.map(({ id }) => id),
      result,
    }
    const digest = hash('sha256', JSON.stringify(question)).slice(0, 16)
    const bytes = Buffer.from(stringifyJson(this.#secrets.mask(call.session, record)))
    const details = { filename: `science-${result.database}-${digest}.json`, source: provenance, retrieval: provenance }
    const { version_id } = await this.#store.save(call, bytes, details)
    this.#store.recordRetrieval(call, provenance, version_id)
    return version_id
  }

  async keepDownload(call: Call, { path, sha256, provenance }: DownloadResult): Promise<string> {
    const details = { checksum: sha256, source: provenance, retrieval: provenance }
    const { version_id } = await this.#store.saveFile(call, path, details).catch((error) => {
      const code = error instanceof HostError ? error.code : 'failed'
      throw new HostError(code, `"${path}" was downloaded, but could not be kept as a version. ${messageOf(error)}`)
    })
    this.#store.recordRetrieval(call, provenance, version_id)
    return version_id
  }
}
