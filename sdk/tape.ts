import type { Call } from './call.ts'
import type { Method } from './method.ts'
import { defineService } from './refs.ts'

/** What is known of a response before its body. Headers are left out, since they carry credentials. */
export interface ResponseHead {
  /** As it was requested, so it may hold a key. */
  url: string
  status: number
  content_type: string | null
}

/** Where a taped call, and every call that it makes, reports what its result does not show. */
export interface Track {
  /** A response has begun. Its body is kept only if it is ended. `call.egress` reports its own. */
  response(head: ResponseHead): { write(chunk: Uint8Array): void; end(): void }
  /** The call's answer depends on a workspace file. The files plugin reports those that it opens. */
  read(path: string): void
  /** The call wrote a file. The files plugin reports its own. */
  file(written: { path: string; sha256: string; bytes: number }): void
  /** The call saved a version. The data plugin reports its own. */
  version(versionId: string): void
}

export interface TapedCall {
  call: Call
  method: Method
  /** As the caller gave it, with no defaults filled in. */
  input: unknown
}

export interface Tape {
  /** To record the call, returns or throws what `run` does. To replay it, answers without running it. */
  take(taped: TapedCall, run: (track?: Track) => Promise<unknown>): Promise<unknown>
}

/** The plugin that provides this is handed each taped call. */
export const tape = defineService<Tape>('labhost.tape')

/** Whether a method's answer comes from outside the session, so that running it again would not give it. */
export function isTaped({ policy }: Method): boolean {
  return policy.taped ?? (policy.effect === 'network' || policy.effect === 'execute')
}
