import { clip } from '#lib/wording'
import { HostError } from '#sdk'

const unknownResidue = /[^ACDEFGHIKLMNPQRSTVWYacdefghiklmnpqrstvwy]/u

/** One protein, from a sequence as people paste it: with a FASTA header, in any case, over several lines. */
export function readSequence(text: string, maxLength: number): string {
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim())
  const [first = '', ...rest] = lines.filter((line) => line && !line.startsWith(';'))
  const body = first.startsWith('>') ? rest : [first, ...rest]
  if (body.some((line) => line.startsWith('>'))) throw bad('holds more than one FASTA record. Pass one at a time')

  // GenBank and GenPept number each line. A number counts as that only where it is the next residue's.
  let residues = ''
  for (const line of body) {
    const numbering = new RegExp(`^${residues.length + 1}\\s`)
    residues += line.replace(numbering, '').replace(/\s/g, '')
    if (residues.length > 100 * maxLength) break
  }
  const unknown = unknownResidue.exec(residues)
  if (unknown) {
    throw bad(
      `has ${JSON.stringify(unknown[0])} at position ${unknown.index + 1}, which is not one of the 20 standard amino acids`,
    )
  }
  if (!residues) throw bad('has no residues')
  if (residues.length > maxLength) throw bad(`has more than ${maxLength} residues, which is the limit`)
  return residues.toUpperCase()
}

/** Positions from 1, as a list or as text such as `3, 10-20`. Sorted, and each once. */
export function readPositions(given: readonly number[] | string, length: number): number[] {
  const spelt = typeof given === 'string' ? given.replace(/\s*[-–]\s*/g, '-').split(/[\s,;]+/) : given.map(String)
  const positions = new Set<number>()
  for (const range of spelt.filter(Boolean)) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(range) ?? []
    if (!(Number(first) >= 1 && Number(first) <= Number(last) && Number(last) <= length)) {
      throw new HostError('invalid_input', `Bad position "${clip(range, 40)}": they run from 1 to ${length}.`)
    }
    for (let position = Number(first); position <= Number(last); position++) positions.add(position)
  }
  if (positions.size === 0) throw new HostError('invalid_input', 'No position is given. Leave them out to score all.')
  return [...positions].sort((a, b) => a - b)
}

function bad(problem: string): HostError {
  return new HostError('invalid_input', `The sequence ${problem}.`)
}
