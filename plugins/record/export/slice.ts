import { relative, resolve } from 'node:path'
import { type CellUse, contentPart, type Step } from 'labhost/plugins/provenance/contract'
import { isWithin, realPath } from '#lib/paths'
import { clip } from '#lib/wording'
import { HostError, type Session, workspaceOf } from '#sdk'
import type { Context } from '../needs.ts'

/** The part of a session that made some files. */
export interface Slice {
  paths: string[]
  /** In the order in which they began. */
  steps: Step[]
  reads: CellUse[]
  /** Of those files, and of the ones on the way to them. */
  writes: CellUse[]
  gaps: string[]
}

/** It stays within the session's own kernels. What another session or a child agent wrote is an input. */
export function sliceFor({ provenance, artifacts }: Context['needs'], session: Session, given: string[]): Slice {
  const tracer = provenance.tracer((id) => id === session.id)
  const all = provenance.writes(session.id)
  const wanted = given.map((name) => {
    const version = artifacts?.find(session, { version_id: name })
    if (!version) return lastOf(all, nameIn(session, name))
    const ofItsBytes = all.filter(({ stamp }) => contentPart(stamp ?? '') === contentPart(version.stamp ?? ''))
    return lastOf(ofItsBytes, version.path ?? version.filename)
  })
  const paths = [...new Set(wanted.map(({ path }) => path))]
  const writes = new Map(wanted.map((write) => [write.id, write]))
  const slice: Slice = { paths, steps: [], reads: [], writes: [], gaps: [] }
  const seen = new Set<string>()
  for (const write of writes.values()) {
    const { steps, reads, gaps } = tracer.sliceOf(write, seen)
    slice.steps = slice.steps.concat(steps)
    slice.reads = slice.reads.concat(reads)
    slice.gaps = [...new Set([...slice.gaps, ...gaps])]
    for (const writer of reads.map((read) => tracer.writerOf(read, read)))
      if (writer?.frame_id === session.id) writes.set(writer.id, writer)
  }
  const byId = (a: { id: number }, b: { id: number }): number => a.id - b.id
  return {
    ...slice,
    steps: slice.steps.sort(byId),
    reads: slice.reads.sort(byId),
    writes: [...writes.values()].sort(byId),
  }
}

function nameIn(session: Session, given: string): string {
  const workspace = workspaceOf(session)
  const path = session.remote ? resolve(workspace, given) : realPath(resolve(workspace, given))
  return isWithin(path, workspace) ? relative(workspace, path) : path
}

function lastOf(writes: CellUse[], path: string): CellUse {
  const write = writes.findLast((each) => each.path === path)
  if (!write)
    throw new HostError(
      'not_found',
      `No cell of this session wrote "${clip(path, 300)}". "labhost why" says which did.`,
    )
  if (write.step !== null) return write
  throw new HostError(
    'conflict',
    `Version 0.1.0 recorded "${clip(path, 300)}", and not by statement. Export the whole session.`,
  )
}
