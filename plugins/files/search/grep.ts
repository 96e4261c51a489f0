import { clip } from '#lib/wording'
import type { Call } from '#sdk'
import { Budget } from '../budget.ts'
import type { Context } from '../context.ts'
import { requirePlainFile } from '../disk/disk.ts'
import { explaining, refusal } from '../disk/failures.ts'
import type { Input, Output } from '../methods.ts'
import { isWithin } from '../rules/paths.ts'
import { compare, report } from './collection.ts'
import { checkEncodings, countByDescriptor, countByName, countIn, countSkipped, type Search, Tally } from './count.ts'
import { reachesPastAscii } from './forms.ts'
import { openTexts, searchOpenFiles, textOrNothing } from './open-files.ts'
import { Glob } from './pattern.ts'
import { whyStopped } from './scan.ts'

/** A write just before the call spoils the first try, and should not cost the slow way. */
const triesByName = 2

type Hit = Output<'grep'>['matches'][number]

/** Counts the matches everywhere, and then fetches the lines of the first few files. */
export async function grep(context: Context, input: Input<'grep'>, call: Call): Promise<Output<'grep'>> {
  const { gate, disk, options } = context
  const { place, boundary } = await gate.admit(call, input.path ?? '.', 'search')
  const search: Search = {
    disk,
    boundary,
    budget: new Budget(options, call.signal),
    signal: call.signal,
    pattern: input.pattern,
    start: place,
    include: input.include ? new Glob(input.include.includes('/') ? input.include : `**/${input.include}`) : undefined,
    mostHits: options.grepHits,
    textBytes: options.textBytes,
    isApproved: place.sensitiveAs !== undefined,
  }

  const tally = disk.stat(place).isDirectory() ? await countInFolder(context, search, call) : await countInFile(search)
  // Counting may have used up its time, and what it found should still be shown.
  const matches = await firstHits({ ...search, budget: new Budget(options, call.signal) }, tally, options.hitChars)

  const names = tally.withheld.items()
  if (names.length > 0)
    call.notice('files_withheld', `grep left out ${names.join(', ')}, which may hold credentials. Name one to ask.`)
  const notUtf8 = tally.notUtf8.items()
  if (notUtf8.length > 0) {
    const more = tally.notUtf8.offered > notUtf8.length ? ', …' : ''
    const advice = 'so grep may miss or garble what is beyond ASCII. Open such a file in a cell, with its own encoding.'
    call.notice('files_not_utf8', `Not UTF-8: ${notUtf8.join(', ')}${more}, ${advice}`)
  }
  const counters = report(call, 'grep', matches.length, Math.max(tally.lines, matches.length), tally.incomplete)
  return { matches, ...counters, ...tally.skips.report(call, 'grep'), ...(names.length > 0 && { withheld: names }) }
}

async function countInFolder(context: Context, search: Search, call: Call): Promise<Tally> {
  if (!isWithin(search.boundary.workspace, search.start.path)) return countByDescriptor(search)
  const budget = new Budget(context.options, call.signal)
  const [tally, skipped] = await Promise.all([
    countWhileSteady(context, search, call),
    countSkipped({ ...search, budget }),
  ])
  return tally?.withSkipsOf(skipped) ?? countByDescriptor({ ...search, boundary: await context.gate.boundary(call) })
}

async function countWhileSteady({ gate }: Context, search: Search, call: Call): Promise<Tally | undefined> {
  let current = search
  for (let tries = 0; tries < triesByName; tries++) {
    const tally = await countByName(current)
    // Had a folder been swapped for a link and back, even a bare count could tell of a file outside.
    const boundary = await gate.boundary(call)
    if (boundary.survey.revision === current.boundary.survey.revision) return tally
    current = { ...current, boundary }
  }
  return undefined
}

async function countInFile(search: Search): Promise<Tally> {
  const { disk, start } = search
  requirePlainFile(disk.stat(start), start.name)
  const descriptor = explaining(start.name, () =>
    textOrNothing(() => disk.at(start, (at) => disk.openAt(at, start.name)).descriptor),
  )
  if (descriptor === undefined) throw refusal('failed', start.name, 'is binary, and grep searches only text.')
  const tally = new Tally(search)
  await countIn(search, [{ path: start.path, descriptor }], tally).catch((error) => {
    tally.incomplete = whyStopped(error)
  })
  return tally
}

async function firstHits(search: Search, tally: Tally, hitChars: number): Promise<Hit[]> {
  const { boundary, mostHits } = search
  const files = []
  let expected = 0
  for (const { path, lines } of tally.files.items()) {
    if (expected >= mostHits) break
    const opened = openTexts(search, [path])
    files.push(...opened)
    expected += opened.length * lines
  }
  if (files.length === 0) return []

  const hits: Hit[] = []
  const garbled = new Set<string>()
  const limits = [`--max-count=${mostHits}`, `--max-columns=${4 * hitChars}`, '--max-columns-preview']
  function take(path: string, numbered: string): void {
    const text = numbered
      .slice(numbered.indexOf(':') + 1)
      .replace(/\r? \[\.\.\. (omitted end of long line|\d+ more match(es)?)\]$/, '')
    if (/[\uFFFD\r]/.test(text)) garbled.add(path)
    hits.push({ file: boundary.nameOf(path), line: Number.parseInt(numbered, 10), text: clip(text, hitChars) })
  }
  try {
    await searchOpenFiles(search, files, ['--line-number', '--text', ...limits], take)
    // With any other pattern, every file has been checked.
    if (!reachesPastAscii(search.pattern)) await checkEncodings(search, openTexts(search, [...garbled]), tally)
  } catch (error) {
    tally.incomplete = whyStopped(error)
  }
  return hits.sort((a, b) => compare(a.file, b.file) || a.line - b.line).slice(0, mostHits)
}
