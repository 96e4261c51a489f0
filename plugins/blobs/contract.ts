// A class, and not a service to be activated, since `scrub` and `recover` need it too and run without activation.
export type { StoredBlob } from './blob.ts'
export type { Draft } from './draft.ts'
export { Blobs } from './store.ts'
