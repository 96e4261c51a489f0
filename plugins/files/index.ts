import { definePlugin } from '#sdk'
import { migrations } from './authors.ts'
import { fileAuthors, workspaceFiles } from './contract.ts'
import { removeAbandonedDrafts } from './disk/drafts.ts'
import { methods } from './methods.ts'
import { Options } from './options.ts'
import { writeLogMigration } from './write-log.ts'

export default definePlugin({
  id: 'files',
  apiVersion: 1,
  summary: "Reads, writes and searches the workspace's files.",
  options: Options,
  methods,
  provides: { workspaceFiles, fileAuthors },
  migrations: [...migrations, writeLogMigration],
  recover: ({ session }) => removeAbandonedDrafts(session),
  activate: async (context) => (await import('./activate.ts')).activate(context),
})
