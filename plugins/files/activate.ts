import type { provenance } from 'labhost/plugins/provenance/contract'
import type { Assessment, Call, Implementation, PluginContext } from '#sdk'
import type { Context } from './context.ts'
import type { WorkspaceFiles } from './contract.ts'
import { Disk } from './disk/disk.ts'
import type { methods } from './methods.ts'
import type { Options } from './options.ts'
import { RemoteFiles } from './remote/files.ts'
import * as onTarget from './remote/search.ts'
import { AccessChecker } from './rules/access.ts'
import type { Use } from './rules/checker.ts'
import { grep } from './search/grep.ts'
import { glob, globFolder, listDir } from './search/list.ts'
import { createService } from './service.ts'
import { editFile, localTextFiles, readFile, type TextFiles, writeFile } from './text/operations.ts'

type Activated = Implementation<typeof methods> & { workspaceFiles: WorkspaceFiles }

export function activate({
  host,
  needs,
  settings,
  options,
  onDispose,
}: PluginContext<Options, { provenance: typeof provenance }>): Activated {
  const checker = new AccessChecker(settings, options)
  onDispose(() => checker.close())
  const context: Context = { checker, disk: new Disk(options.openVia), options, ...needs }
  const [service, text] = [createService(context), localTextFiles(context)]
  const remote = new RemoteFiles(host, options, needs.provenance)
  const serviceOf = ({ session }: Call): WorkspaceFiles => (session.remote ? remote : service)
  const textOf = ({ session }: Call): TextFiles => (session.remote ? remote : text)
  const assess = (call: Call, path: string, use: Use): Promise<Assessment> =>
    (call.session.remote ? remote.checker : checker).assess(call, path, use)

  return {
    workspaceFiles: {
      assess,
      open: (call, ...rest) => serviceOf(call).open(call, ...rest),
      write: (call, ...rest) => serviceOf(call).write(call, ...rest),
      remove: (call, path) => serviceOf(call).remove(call, path),
      removeEmptyFolder: (call, path) => serviceOf(call).removeEmptyFolder(call, path),
      batch: (call) => serviceOf(call).batch(call),
      walk: (call) => serviceOf(call).walk(call),
      visit: (call, visitor) => serviceOf(call).visit(call, visitor),
    },
    readFile: {
      guard: ({ path }, call) => assess(call, path, 'read'),
      handle: (input, call) => readFile(textOf(call), input, call),
    },
    writeFile: {
      guard: ({ path }, call) => assess(call, path, 'write'),
      handle: (input, call) => writeFile(textOf(call), input, call),
    },
    editFile: {
      guard: ({ path }, call) => assess(call, path, 'write'),
      handle: (input, call) => editFile(textOf(call), input, call),
    },
    listDir: {
      guard: ({ path }, call) => assess(call, path, 'list'),
      handle: (input, call) =>
        call.session.remote ? onTarget.listDir(remote, input, call) : listDir(context, input, call),
    },
    glob: {
      guard: async (input, call) => withAlias(await assess(call, globFolder(input), 'list'), input.pattern),
      handle: (input, call) => (call.session.remote ? onTarget.glob(remote, input, call) : glob(context, input, call)),
    },
    grep: {
      guard: async ({ path = '.', pattern }, call) => withAlias(await assess(call, path, 'search'), pattern),
      handle: (input, call) => (call.session.remote ? onTarget.grep(remote, input, call) : grep(context, input, call)),
    },
  }
}

function withAlias(assessment: Assessment, alias: string): Assessment {
  return { ...assessment, aliases: [...(assessment.aliases ?? []), alias] }
}
