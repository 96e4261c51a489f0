import { closeSync, read, type Stats } from 'node:fs'
import { promisify } from 'node:util'
import { stampAt } from 'labhost/plugins/provenance/contract'
import { KeyedMutex } from '#lib/mutex'
import type { Call } from '#sdk'
import type { Context } from '../context.ts'
import type { Written } from '../contract.ts'
import type { ResolvedPath } from '../disk/disk.ts'
import { refusal } from '../disk/failures.ts'
import { type Write, writeAtomically } from '../disk/write.ts'
import type { Input, Output } from '../methods.ts'
import type { Admitted } from '../rules/path-rules.ts'
import { type Decoded, decode } from './decode.ts'
import { pageOf } from './page.ts'
import { findSpans, replaceSpans } from './replace.ts'

export interface Loaded {
  decoded?: Decoded
  stats: Stats
  stamp: string | null
}

/** A session's files, on whichever machine has them. */
export interface TextFiles extends Pick<Context, 'options' | 'provenance'> {
  checker: { admit(call: Call, given: string, use: 'read' | 'write'): Promise<{ target: Admitted }> }
  load(call: Call, target: Admitted): Promise<Loaded>
  save(target: Admitted, write: Write): Promise<Written>
}

const readAt = promisify(read)
/** How much larger than the largest editable file an edit's result may be. */
const mostGrowth = 4
const changes = new KeyedMutex()

export async function readFile(context: TextFiles, input: Input<'readFile'>, call: Call): Promise<Output<'readFile'>> {
  const { offset, limit } = input
  const { target } = await context.checker.admit(call, input.path, 'read')
  const { decoded, stats, stamp } = await context.load(call, target)
  if (!decoded) return { path: target.name, binary: true, size_bytes: stats.size }
  context.provenance.recordRead(call, target.path, stamp)

  const page = pageOf(decoded.text, offset, limit, context.options.readChars)
  const result = { path: target.name, content: page.content, total_lines: page.totalLines, offset }
  const droppedChars = page.seenChars - page.retainedChars
  if (decoded.isWhole && droppedChars === 0) return { ...result, truncated: page.hasMore }

  const cut = decoded.isWhole
    ? `The last ${droppedChars} characters of these lines were cut. Ask for fewer lines.`
    : `Only the first ${decoded.scannedBytes} of its ${stats.size} bytes were read. Open it in a cell for the rest.`
  call.notice('file_truncated', `read_file (${target.name}): ${cut}`)
  return {
    ...result,
    truncated: true,
    budget_truncated: true,
    seen_chars: page.seenChars,
    retained_chars: page.retainedChars,
    dropped_chars: droppedChars,
    scanned_bytes: decoded.scannedBytes,
    size_bytes: stats.size,
  }
}

export async function writeFile(
  context: TextFiles,
  input: Input<'writeFile'>,
  call: Call,
): Promise<Output<'writeFile'>> {
  const { target } = await context.checker.admit(call, input.path, 'write')
  const content = [Buffer.from(input.content)]
  // A cell cannot change the mode of a hook, and Git passes over one that is not executable.
  const mode = target.isAutorun && input.content.startsWith('#!') ? 0o755 : undefined
  const write = () => context.save(target, { content, call, mode })
  const { path, bytes } = await change(context, call, target, write)
  return { path, bytes }
}

export async function editFile(context: TextFiles, input: Input<'editFile'>, call: Call): Promise<Output<'editFile'>> {
  const { target } = await context.checker.admit(call, input.path, 'write')
  const { textBytes } = context.options
  const unchanged: typeof refusal = (code, path, reason) => refusal(code, path, `${reason} Nothing was changed.`)
  return change(context, call, target, async () => {
    const { decoded, ...basedOn } = await context.load(call, target)
    if (!decoded) throw unchanged('failed', target.name, 'is not UTF-8 text. Edit it in a cell, with its own encoding.')
    if (!decoded.isWhole)
      throw unchanged('too_large', target.name, `is over ${textBytes} bytes (files.textBytes). Edit it in a cell.`)

    const spans = findSpans(decoded.text, input.old_string)
    const replaced = spans.starts.length
    if (replaced === 0)
      throw unchanged('failed', target.name, 'does not hold old_string, which must match exactly, spaces included.')
    if (replaced > 1 && !input.replace_all)
      throw unchanged(
        'failed',
        target.name,
        `holds old_string ${replaced} times. Add text around it, or set replace_all.`,
      )
    if (replaced * input.new_string.length > mostGrowth * textBytes)
      throw unchanged('too_large', target.name, `would grow past ${mostGrowth * textBytes} bytes. Edit it in a cell.`)

    const content = [Buffer.from(replaceSpans(decoded.text, spans, input.old_string, input.new_string))]
    await context.save(target, { content, call, basedOn })
    return { path: target.name, replaced }
  })
}

export function localTextFiles({ checker, disk, options, provenance }: Context): TextFiles {
  async function load(_: Call, target: ResolvedPath): Promise<Loaded> {
    const stamp = stampAt(target.path)
    const { descriptor, stats } = disk.open(target)
    const file = { read: (into: Buffer, ...where: [number, number, number]) => readAt(descriptor, into, ...where) }
    try {
      return { decoded: await decode(file, stats.size, options.textBytes), stats, stamp }
    } finally {
      closeSync(descriptor)
    }
  }
  return { checker, options, provenance, load, save: (target, write) => writeAtomically(disk, target, write) }
}

/** Changes to one file run one after another, so that edits sent together all take effect. */
function change<T>(context: TextFiles, call: Call, { path }: ResolvedPath, work: () => Promise<T>): Promise<T> {
  return changes.run(path, () => context.provenance.recordChange(call, path, work))
}
