import { createRequire } from 'node:module'
import { dirname } from 'node:path'

const require = createRequire(import.meta.url)
const manifest: { version: string } = require('labhost/package.json')

export const version = manifest.version

/** The checkout, or the installed package. */
export const ownFolder = dirname(require.resolve('labhost/package.json'))
