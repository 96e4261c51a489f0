import { createReadStream, existsSync } from 'node:fs'
import { copyFile, rename, rm } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import { type Command, Option } from 'commander'
import { digestOf } from '#lib/hash'
import { inert } from '#lib/wording'
import { hasCode } from '#sdk/error-codes'
import { messageOf } from '#sdk/errors'
import type { Exported } from '../../plugins/record/methods.ts'
import { collect } from '../arguments.ts'
import { withSession } from '../connect.ts'
import { stopSignal, UsageError } from '../exit.ts'
import { printJson, tell } from '../print.ts'
import { askWhy } from './why.ts'

interface Options {
  format?: Exported['format']
  out?: string
  overwrite?: boolean
  only?: string[]
  withMounts?: boolean
  withPackages?: boolean
  json?: boolean
}

export function exportCommand(program: Command): void {
  program
    .command('export')
    .description('save a session as a notebook, or as a crate that replays offline')
    .argument('[session]', 'its id or name; default: the one that made the first file of --only')
    .addOption(
      new Option(
        '--format <format>',
        'default: crate if --out ends in .zip, or with the options below; else ipynb',
      ).choices(['ipynb', 'crate']),
    )
    .option('--out <file>', 'default: SESSION.ipynb or SESSION.crate.zip')
    .option('--only <path>', 'just the statements that made this file, and what they need; may be repeated', collect)
    .option('--with-mounts', 'put mounted data inside, and not just its checksums')
    .option('--with-packages', 'put the packages inside, so that it replays with no network')
    .option('--overwrite', 'replace that file, even if it is no export of this session')
    .option('--json', 'print {format, path, bytes, sha256, cells, gaps, …}')
    .action(
      async (named: string | undefined, { out, overwrite = false, json, ...options }: Options, command: Command) => {
        const { format = /\.zip$/i.test(out ?? '') ? 'crate' : /\.ipynb$/i.test(out ?? '') ? 'ipynb' : undefined } =
          options
        // A path that is not here is the workspace's.
        const only = options.only?.map((path) => (existsSync(path) ? resolve(path) : path))
        const request = { format, only, with_mounts: options.withMounts, with_packages: options.withPackages }
        const session = named ?? (await makerOf(command, options.only?.[0]))
        const signal = stopSignal()
        const exported = await withSession(command, session, async ({ id, call }) => {
          const made = await call<Exported>('session_export', request, { signal }).catch(explain)
          const path = out ?? `${id}.${made.format === 'crate' ? 'crate.zip' : 'ipynb'}`
          await move(made, path, overwrite)
          return { ...made, path }
        })
        for (const warning of [...exported.gaps, ...exported.unsearched]) tell(inert(warning), 'warn')
        if (json) printJson(exported)
        else process.stdout.write(`${exported.sha256}  ${exported.path}\n`)
      },
    )
}

async function makerOf(command: Command, file: string | undefined): Promise<string> {
  if (!file) throw new UsageError('Name a session, or a file with --only. "labhost sessions" lists the sessions.')
  const { session_id } = await askWhy(command, file)
  if (!session_id) throw new Error(`No cell wrote ${inert(file)}, so there is nothing to export.`)
  return session_id
}

function explain(error: unknown): never {
  throw hasCode(error, 'unknown_method')
    ? new UsageError('An export needs the record plugin. Add it to "plugins".')
    : error
}

/** The file appears whole, though the two places may be on different disks. */
async function move({ path: made, sha256, supersedes }: Exported, out: string, overwrite: boolean): Promise<void> {
  const { makeFolder, syncToDisk } = await import('#lib/sync')
  if (!existsSync(made))
    throw new Error(`The export is at ${inert(made)}, on the host's own machine. Copy it from there.`)
  const draft = `${out}.${process.pid}.part`
  try {
    makeFolder(dirname(out))
    await copyFile(made, draft)
    syncToDisk(draft)
    const replaced = !overwrite && existsSync(out) && (await digestOf(createReadStream(out)))
    if (replaced && ![sha256, ...supersedes].includes(replaced.sha256))
      throw new Error('a different file is there. Choose another --out, or add --overwrite.')
    await rename(draft, out)
    syncToDisk(dirname(out))
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {})
    throw new UsageError(`Cannot write ${out}: ${messageOf(error)}`)
  } finally {
    await rm(made, { force: true }).catch(() => {})
  }
}
