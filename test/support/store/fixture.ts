import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import Database from 'better-sqlite3'
import type { Host } from 'labhost'
import { checkout } from '../declarations.ts'

/** Holds a folder for each version, with `store.sql`, `files.json` and `reads.json`. */
export const storesFolder = join(checkout, 'test/fixtures/stores')

/** Stands in a fixture for the folder that it was written in. */
export const placeholder = '{{lab}}'

/** The fixture's one unrevoked token has the digest of this. */
export const fixtureToken = 'a-token-that-opens-only-the-fixture'

/** Puts a fixture's store and files back, in `folder`. Returns what the version that wrote it read from it. */
export function restore(version: string, folder: string) {
  const read = (name: string) => readFileSync(join(storesFolder, version, name), 'utf8').replaceAll(placeholder, folder)
  for (const [path, content] of Object.entries(JSON.parse(read('files.json')))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true })
    writeFileSync(join(folder, path), content.base64 ? Buffer.from(content.base64, 'base64') : content)
  }
  const store = new Database(join(folder, 'data', 'labhost.db'))
  store.exec(`PRAGMA journal_mode = WAL; PRAGMA foreign_keys = OFF; ${read('store.sql')}`).close()
  return JSON.parse(read('reads.json'))
}

/** What the host itself keeps, as against its plugins. */
export async function readCore(host: Host) {
  return {
    sessions: (await host.listSessions()).map(({ owner, ...session }) => session),
    rules: await host.listRules(),
    tokens: host.listTokens(),
    audit: [...host.audit()].map(({ id, at, method, status, result_sha256 }) => [
      id,
      at,
      method,
      status,
      result_sha256,
    ]),
    events: [...host.storedEvents('study')].map(({ id, type }) => `${id} ${type}`),
  }
}
