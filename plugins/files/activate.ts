import type { provenance } from 'labhost/plugins/provenance/contract'
import type { Assessment, Implementation, PluginContext } from '#sdk'
import type { Context } from './context.ts'
import type { WorkspaceFiles } from './contract.ts'
import { Disk } from './disk/disk.ts'
import type { methods } from './methods.ts'
import type { Options } from './options.ts'
import { AccessChecker } from './rules/access.ts'
import { grep } from './search/grep.ts'
import { glob, globFolder, listDir } from './search/list.ts'
import { createService } from './service.ts'
import { editFile, readFile, writeFile } from './text/operations.ts'

type Activated = Implementation<typeof methods> & { workspaceFiles: WorkspaceFiles }

export function activate({
  needs,
  settings,
  options,
}: PluginContext<Options, { provenance: typeof provenance }>): Activated {
  const checker = new AccessChecker(settings, options)
  const context: Context = { checker, disk: new Disk(options.openVia), options, ...needs }
  return {
    workspaceFiles: createService(context),
    readFile: {
      guard: ({ path }, call) => checker.assess(call, path, 'read'),
      handle: (input, call) => readFile(context, input, call),
    },
    writeFile: {
      guard: ({ path }, call) => checker.assess(call, path, 'write'),
      handle: (input, call) => writeFile(context, input, call),
    },
    editFile: {
      guard: ({ path }, call) => checker.assess(call, path, 'write'),
      handle: (input, call) => editFile(context, input, call),
    },
    listDir: {
      guard: ({ path }, call) => checker.assess(call, path, 'list'),
      handle: (input, call) => listDir(context, input, call),
    },
    glob: {
      guard: async (input, call) => withAlias(await checker.assess(call, globFolder(input), 'list'), input.pattern),
      handle: (input, call) => glob(context, input, call),
    },
    grep: {
      guard: async ({ path = '.', pattern }, call) => withAlias(await checker.assess(call, path, 'search'), pattern),
      handle: (input, call) => grep(context, input, call),
    },
  }
}

function withAlias(assessment: Assessment, alias: string): Assessment {
  return { ...assessment, aliases: [...(assessment.aliases ?? []), alias] }
}
