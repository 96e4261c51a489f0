export type Verdict = 'whole' | 'cut' | 'unknown'

/** A file's two ends, as Latin-1 text, so that each character is one byte. */
export interface Ends {
  head: string
  tail: string
  size: number
}

/** A zip's last record may be followed by a comment of 64 KiB. */
export const endBytes = 66_000

interface Format {
  begins: RegExp
  judge(ends: Ends): Verdict
}

/** For a mark that every file of the format ends in, and that stands nowhere else. */
const endsIn =
  (mark: RegExp) =>
  ({ tail }: Ends): Verdict =>
    mark.test(tail) ? 'whole' : 'cut'

/** For a mark that ends each of a file's records: a file may have been cut just after one. */
const recordsEndIn =
  (mark: RegExp) =>
  ({ tail }: Ends): Verdict =>
    mark.test(tail) ? 'unknown' : 'cut'

const formats: Record<string, Format> = {
  pdb: { begins: /^HEADER {4}/, judge: endsIn(/\nEND\s*$/) },
  mmcif: { begins: /^data_\S*\r?\n# ?\r?\n/, judge: recordsEndIn(/\n#+\s*$/) },
  sdf: { begins: /^(?:.*\r?\n){3}.* V[23]000/, judge: judgeMolecules },
  genbank: { begins: /^LOCUS {7}/, judge: recordsEndIn(/\n\/\/\s*$/) },
  html: { begins: /^\s*<(?:!doctype html|html[\s>])/i, judge: judgePage },
  xml: { begins: /^(?:\xef\xbb\xbf)?<\?xml\s/, judge: judgeXml },
  pdf: { begins: /^%PDF-/, judge: endsIn(/%%EOF[\s\0]*$/) },
  png: { begins: /^\x89PNG\r\n/, judge: endsIn(/IEND\xaeB`\x82/) },
  zip: { begins: new RegExp(`^${signature(3, 4)}`), judge: endsIn(new RegExp(`${signature(5, 6)}.{18}`, 's')) },
  xz: { begins: /^\xfd7zXZ\0/, judge: endsIn(/\0.YZ(?:\0{4})*$/s) },
  tar: { begins: /^.{257}ustar/s, judge: recordsEndIn(/$(?<=\0{1024})/) },
  parquet: { begins: /^PAR1/, judge: endsIn(/.{8}PAR1$/s) },
  hdf5: { begins: /^\x89HDF\r\n.{58}/s, judge: judgeHdf5 },
}

/** What the two ends of a file show. Many formats, such as FASTA and CSV, do not mark their end. */
export function judgeEnds(ends: Ends): Verdict {
  const format = Object.values(formats).find(({ begins }) => begins.test(ends.head))
  return format?.judge(ends) ?? 'unknown'
}

function signature(...bytes: number[]): string {
  return `PK${String.fromCharCode(...bytes)}`
}

/** A lone molecule may end without the mark that divides those of a longer file. */
function judgeMolecules({ head, tail }: Ends): Verdict {
  if (/\$\$\$\$\s*$/.test(tail)) return 'unknown'
  const isOneOfMany = `${head}${tail}`.includes('$$$$')
  return isOneOfMany || !tail.includes('\nM  END') ? 'cut' : 'unknown'
}

/** A page may leave out its closing tag. */
function judgePage({ tail }: Ends): Verdict {
  return /<\/html>\s*$/i.test(tail) ? 'whole' : 'unknown'
}

function judgeXml({ head, tail }: Ends): Verdict {
  const [, root, isEmpty] = /<([a-z_][\w:.-]*)[^<>]*?(\/?)>/i.exec(head.replace(/<!--.*?(?:-->|$)/gs, '')) ?? []
  if (!root) return 'unknown'
  const last = tail.slice(tail.lastIndexOf(`</${root}`))
  return isEmpty || /^<\/[^>]+>\s*(?:$|<[!?])/.exec(last)?.[0].match(/[\w:.-]+/)?.[0] === root ? 'whole' : 'cut'
}

/** The superblock holds the address of the file's end, at a place that depends on its version. */
function judgeHdf5({ head, size }: Ends): Verdict {
  const block = Buffer.from(head, 'latin1')
  const version = block.readUInt8(8)
  const addressBytes = block.readUInt8(version < 2 ? 13 : 9)
  const endAt = [40, 44, 28, 28][version]
  if (endAt === undefined || addressBytes !== 8) return 'unknown'
  return block.readBigUInt64LE(endAt) <= size ? 'whole' : 'cut'
}
