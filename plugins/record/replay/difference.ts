import type { Renaming } from './renaming.ts'

interface Content {
  bytes: number
  open(): AsyncIterable<Uint8Array>
}

const maxComparedBytes = 32 * 2 ** 20

/** The dates in a PDF, PostScript or SVG file, and the ids that matplotlib draws at random for an SVG. */
const stamps =
  /\/(?:Creation|Mod)Date \([^)]{0,40}\)|%%CreationDate:.*|<dc:date>[^<]{0,40}|(?<=[#"])(?:[pmh]|image)[0-9a-f]{10}\b/g

/** Says where two files part. It never makes them count as the same. */
export async function explainDifference(recorded: Content, replayed: Content, folders: Renaming): Promise<string> {
  const sizes = `It had ${recorded.bytes} bytes, and has ${replayed.bytes}.`
  const [before, after] = [await textOf(recorded), await textOf(replayed)]
  if (before === undefined || after === undefined) return sizes
  if (before.replace(stamps, '') === after.replace(stamps, '')) {
    return (
      'Only its embedded dates or random ids differ. For a figure that repeats, save a PNG, or set the variable ' +
      'SOURCE_DATE_EPOCH and rcParams["svg.hashsalt"] in a cell.'
    )
  }
  if (before === folders.toRecorded(after)) return "Only the workspace's path, which it spells out, differs."
  let same = 0
  while (same < before.length && before[same] === after[same]) same++
  return `${sizes} They part at byte ${same + 1}.`
}

/** One character for each byte. Undefined for a file that is too large, or was left out of the crate. */
async function textOf({ open }: Content): Promise<string | undefined> {
  let text = ''
  try {
    for await (const chunk of open()) {
      text += Buffer.from(chunk).toString('latin1')
      if (text.length > maxComparedBytes) return undefined
    }
    return text
  } catch {
    return undefined
  }
}
