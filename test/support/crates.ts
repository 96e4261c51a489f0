import { hash } from 'node:crypto'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { buffer } from 'node:stream/consumers'
import { bundled } from 'labhost/plugins'
import { fromBufferPromise } from 'yauzl'
import { ZipFile } from 'yazl'
import { builtIn } from '../../app/built-in.ts'
import { withCompanions } from '../../app/companions.ts'
import { createHost } from '../../app/create-host.ts'
import { replayCrate } from '../../plugins/record/replay/replay.ts'
import { tempFolder } from './host.ts'

type Entries = Record<string, Buffer>

export async function unzip(file: string): Promise<Entries> {
  const zip = await fromBufferPromise(readFileSync(file))
  const entries = {}
  for await (const entry of zip.eachEntry())
    entries[entry.fileName] = await buffer(await zip.openReadStreamPromise(entry))
  return entries
}

export function zipped(entries: Entries, addMore = (_: ZipFile) => {}) {
  const zip = new ZipFile()
  for (const [name, content] of Object.entries(entries)) zip.addBuffer(Buffer.from(content), name)
  addMore(zip)
  zip.end()
  return buffer(zip.outputStream)
}

/** With fresh checksums, as whoever forges a crate would make them. */
export function resealed({ SHA256SUMS: _, ...entries }: Entries): Entries {
  const lines = Object.entries(entries).map(([name, content]) => `${hash('sha256', content)}  ${name}\n`)
  return { ...entries, SHA256SUMS: Buffer.from(lines.join('')) }
}

export function saved(content: Uint8Array | string, name = 'crate.zip') {
  const file = join(tempFolder(), name)
  writeFileSync(file, content)
  return file
}

export const tapeOf = (entries: Entries) =>
  JSON.parse(entries['record.json']).tape.map((name) => JSON.parse(entries[name]))

/** Replays as the command does, with the bundled plugins, and in a sandbox if the machine has one. */
export function replay({ settings }, file: string, more = {}) {
  const withoutSandbox = async () => {}
  return replayCrate({
    createHost,
    file,
    maxBytes: 2 ** 30,
    builtIn,
    plugins: withCompanions(bundled),
    settings,
    withoutSandbox,
    ...more,
  })
}

export const statusesOf = ({ artifacts }) => artifacts.map(({ filename, status }) => `${filename} ${status}`)
