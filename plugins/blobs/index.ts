import { definePlugin } from '#sdk'
import { moveIntoBlobs } from './migration.ts'
import { removeAbandonedDrafts } from './store.ts'

export default definePlugin({
  id: 'blobs',
  apiVersion: 1,
  summary: 'Keeps the bytes of artifacts, checkpoints and the tape, under their SHA-256.',
  migrations: [moveIntoBlobs],
  recover: ({ session }) => removeAbandonedDrafts(session),
})
