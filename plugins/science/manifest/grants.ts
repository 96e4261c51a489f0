// The manifests that the operator has added, each with what it may reach and read.

import { hash } from 'node:crypto'
import { existsSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { withLock } from '#lib/lock'
import { makeFolder, replaceFile } from '#sdk'
import { type Manifest, originsOf } from './schema.ts'

export interface Grant {
  id: string
  /** An absolute path. */
  file: string
  origins: string[]
  /** The variable that holds its key. */
  variable: string | null
  /** It is sent the operator's e-mail address. */
  contact: boolean
  /** Of the whole manifest, if it has a key: whoever can edit the file could otherwise act with that key. */
  digest: string | null
}

export function grantsFile(dataDir: string): string {
  return join(dataDir, 'connectors.json')
}

export function readGrants(dataDir: string): Grant[] {
  return existsSync(grantsFile(dataDir)) ? JSON.parse(readFileSync(grantsFile(dataDir), 'utf8')) : []
}

export async function changeGrants(dataDir: string, change: (grants: Grant[]) => Grant[]): Promise<void> {
  makeFolder(dataDir, 0o700)
  await withLock(`${grantsFile(dataDir)}.lock`, () =>
    replaceFile(grantsFile(dataDir), `${JSON.stringify(change(readGrants(dataDir)), null, 2)}\n`, 0o600),
  )
}

export function grantFor(manifest: Manifest, file: string): Grant {
  const { id, key, contact } = manifest
  const [variable, digest] = key ? [key.variable, hash('sha256', JSON.stringify(manifest))] : [null, null]
  return { id, file, origins: originsOf(manifest), variable, contact: contact !== undefined, digest }
}

/** What it would do, each to follow "It would". With `granted`, only what goes beyond that. */
export function powersOf(wanted: Grant, granted?: Grant): string[] {
  return [
    ...(granted && wanted.id !== granted.id ? [`be called "${wanted.id}"`] : []),
    ...wanted.origins.flatMap((origin) => (granted?.origins.includes(origin) ? [] : `reach ${origin}`)),
    ...(wanted.variable && wanted.digest !== granted?.digest ? [`read ${wanted.variable}, and send it there`] : []),
    ...(wanted.contact && !granted?.contact ? ['send your contactEmail there'] : []),
  ]
}
