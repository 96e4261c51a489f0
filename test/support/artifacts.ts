import { createHash } from 'node:crypto'
import { chmodSync, existsSync, readdirSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { defineMethod, definePlugin, z } from 'labhost'
import data from 'labhost/plugins/data'
import { artifactStore } from 'labhost/plugins/data/contract'
import files from 'labhost/plugins/files'

export const sha256 = (content) => createHash('sha256').update(content).digest('hex')
export const failureOf = (call) =>
  call.then(
    () => 'no failure',
    ({ code, message }) => ({ code, message }),
  )

let borrowed = () => {}

/** Runs a test's own function as another plugin would, with the service and a call. */
const borrower = definePlugin({
  id: 'borrower',
  apiVersion: 1,
  needs: { store: artifactStore },
  methods: {
    borrow: defineMethod({
      name: 'borrow',
      summary: 'x',
      input: z.strictObject({}),
      output: z.unknown(),
      policy: { effect: 'store', default: 'allow' },
    }),
  },
  activate: ({ needs, secrets }) => ({ borrow: (_, call) => borrowed(needs.store, call, secrets) }),
})
export const plugins = [files, data, borrower]

/** Sets what `borrow` does. */
export function lend(work) {
  borrowed = work
}

export function kit(host) {
  const stored = (session, folder) => join(host.settings.dataDir, 'sessions', session.id, folder)
  return {
    save(session, path, content, more = {}) {
      writeFileSync(join(host.workspace, path), content)
      return session.call('save_artifact', { path, ...more })
    },
    borrow(session, work) {
      lend(work)
      return session.call('borrow')
    },
    snapshot: (session, { checksum }) => join(stored(session, 'blobs/snapshots'), checksum),
    filesOf: (session, folder) => (existsSync(stored(session, folder)) ? readdirSync(stored(session, folder)) : []),
    text: async (session, { version_id }) => atob((await session.call('artifact_read', { version_id })).base64),
  }
}

export function overwrite(file, content) {
  chmodSync(file, 0o600)
  writeFileSync(file, content)
}
