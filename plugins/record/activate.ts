import type { WorkspaceFiles } from 'labhost/plugins/files/contract'
import { HostError, type Implementation, type tape } from '#sdk'
import type { tapeReader } from './contract.ts'
import { methods } from './methods.ts'
import type { Context } from './needs.ts'
import { createReader } from './reader.ts'
import { CellKeeper } from './taping/cells.ts'
import { record } from './taping/recording.ts'

export function activate(
  context: Context,
): Implementation<typeof methods, { tape: typeof tape; tapeReader: typeof tapeReader }> {
  const cells = new CellKeeper(context)

  function files(): WorkspaceFiles {
    if (context.needs.files) return context.needs.files
    throw new HostError('unavailable', 'A path is written through the files plugin. Add it to "plugins".')
  }

  return {
    tape: {
      take(taped, run) {
        const { method, call } = taped
        if (method.name === 'kernel.execute' && call.caller.generation === undefined) return cells.around(call, run)
        // Were its file taped, each crate would hold the one before.
        return record(context, taped, method === methods.sessionExport ? () => run() : run)
      },
    },

    tapeReader: createReader(context.db),

    keepInput: ({ path }, call) => cells.keepBeforeOverwrite(call, files(), path),

    sessionExport: {
      guard({ path }, call) {
        if (call.frame.depth > 0)
          throw new HostError('denied', 'An export holds the whole session, so a child agent may not make one.')
        return path === undefined ? undefined : files().assess(call, path, 'write')
      },
      async handle(request, call) {
        const { exportSession } = await import('./export/export.ts')
        return exportSession(context, call, request, files)
      },
    },
  }
}
