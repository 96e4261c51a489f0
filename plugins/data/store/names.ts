import { posix } from 'node:path'
import { Mime } from 'mime'
import otherTypes from 'mime/types/other.js'
import standardTypes from 'mime/types/standard.js'
import { clip } from '#lib/wording'
import { HostError } from '#sdk'

/** In a lab, a `.pdb` file is not a Palm database. */
const labTypes = {
  'application/vnd.apache.parquet': ['parquet'],
  'application/x-hdf5': ['h5', 'hdf5', 'h5ad'],
  'chemical/x-mdl-sdfile': ['sdf'],
  'chemical/x-pdb': ['pdb'],
  'text/x-fasta': ['fasta', 'fa', 'faa', 'fna'],
  'text/x-python': ['py'],
  'text/x-r': ['r'],
  'text/x-variant-call': ['vcf'],
}
const types = new Mime(standardTypes, otherTypes).define(labTypes, true)

export function contentTypeOf(filename: string): string {
  return types.getType(filename) ?? 'application/octet-stream'
}

/** An artifact's name is always safe to use as a path below some folder. */
export function artifactName(given: string): string {
  const name = posix.normalize(given)
  if (!/^\/|^\.\.?(\/|$)|\/$|\0/.test(name)) return name
  throw new HostError(
    'invalid_input',
    `"${clip(given, 200)}" cannot name an artifact. Use a relative path with no "..", such as "figures/umap.png".`,
  )
}

/** A file in a mount has an absolute path. */
export function nameOfFile(path: string): string {
  return path.replace(/^\//, '')
}
