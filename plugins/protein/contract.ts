export type { Folded, Scored } from './markers.ts'
export { operations } from './operations.ts'

/** The bundled wrapper: ESM-2 scoring and ESMFold, in one Python file. */
export const esmWrapper = new URL('labhost_esm.py', import.meta.url)
