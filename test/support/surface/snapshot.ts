import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Document, parse, visit } from 'yaml'
import { checkout, describeFacade } from '../declarations.ts'
import { breaks, type Surface } from './breaks.ts'
import { currentSurface } from './current.ts'
import { taughtPart } from './taught.ts'

const file = join(checkout, 'test/fixtures/surface.yaml')

export const releasedSurface = (): Surface => parse(readFileSync(file, 'utf8'))

/** Takes additions into the snapshot, and refuses to take a break. */
export async function updateSnapshot() {
  const whole = await currentSurface(await describeFacade())
  const broken = breaks(releasedSurface(), whole)
  if (broken.length > 0) throw new Error(`These changes would break programs:\n${broken.join('\n')}`)

  const document = new Document(taughtPart(whole, releasedSurface()), { aliasDuplicateObjects: false })
  document.commentBefore =
    ' Written by "npm run generate -- surface". The notation is in test/support/surface/shape.ts.'
  // One line for each subject, so that a diff names what changed.
  visit(document, { Collection: (_, node, parents) => void Object.assign(node, { flow: parents.length > 3 }) })
  writeFileSync(file, document.toString({ lineWidth: 0, flowCollectionPadding: false, singleQuote: true }))
}
