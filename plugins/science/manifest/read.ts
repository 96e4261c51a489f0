import { hash } from 'node:crypto'
import { dirname, join } from 'node:path'
import { isMap, isNode, isSeq, LineCounter, parseDocument } from 'yaml'
import { readSmallFile } from '#lib/no-follow/file'
import { orElse } from '#lib/or-else'
import { describeIssues } from '#lib/wording'
import { HostError, makeFolder, messageOf, replaceFile } from '#sdk'
import { version } from '#sdk/version'
import { type Path, problemsIn } from './problems.ts'
import { Bundled, Extension, Manifest } from './schema.ts'

const maxBytes = 256 * 1024

const schemas = { added: Manifest, bundled: Bundled, extension: Extension }
type Kind = keyof typeof schemas

interface Reading {
  /** An extension only adds operations to one of labhost's connectors. */
  kind?: Kind
  /** Checking one takes some milliseconds, and a host may have hundreds, so each that is good is kept there. */
  cacheDir?: string
}

/** Throws `invalid_input`, with the line at fault. */
export function readManifest(file: string, { kind = 'added', cacheDir }: Reading = {}): Bundled {
  const content = readSmallFile(file, maxBytes)
  if (!content) throw new HostError('invalid_input', `${file} is not there, or is a link, or is over 256 KiB.`)
  const kept = cacheDir && join(cacheDir, 'manifests', `${version}-${kind}-${hash('sha256', content)}.json`)
  const known = kept && orElse(() => JSON.parse(String(readSmallFile(kept, 16 * maxBytes))))
  if (known) return known
  const manifest = parseManifest(new TextDecoder().decode(content), file, kind)
  orElse(() => {
    if (!kept) return
    makeFolder(dirname(kept))
    replaceFile(kept, JSON.stringify(manifest))
  })
  return manifest
}

function parseManifest(text: string, file: string, kind: Kind): Manifest {
  const lineCounter = new LineCounter()
  const document = parseDocument(text.replace(/\r\n?/g, '\n'), {
    lineCounter,
    merge: true,
    prettyErrors: false,
    logLevel: 'silent',
  })
  const refusal = (offset: number, message: string): HostError =>
    new HostError('invalid_input', `${file}, line ${lineCounter.linePos(offset).line}: ${message}`)

  /** Of the path's key, or of as much of the path as is there. */
  function offsetOf(path: Path): number {
    let [node, offset]: [unknown, number] = [document.contents, 0]
    for (const step of path) {
      const pair = isMap(node) ? node.items.find(({ key }) => String(key) === String(step)) : undefined
      node = isSeq(node) ? node.items[Number(step)] : pair?.value
      const named = pair?.key ?? node
      offset = (isNode(named) ? named.range?.[0] : undefined) ?? offset
    }
    return offset
  }

  const [fault] = document.errors
  if (fault) throw refusal(fault.pos[0], `${fault.message}.`)
  let value: unknown
  try {
    // An alias can hold itself, or a great many others.
    value = JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 1000 }) ?? null))
  } catch (error) {
    throw refusal(0, `${messageOf(error).split('\n')[0]}.`)
  }
  const schema = schemas[kind]
  const { data, error } = schema.safeParse(value)
  if (error) {
    const [issue] = error.issues
    const path = [
      ...(issue?.path ?? []),
      ...(issue?.code === 'unrecognized_keys' ? issue.keys.slice(0, 1) : []),
    ] as Path
    error.issues.length = 1
    throw refusal(offsetOf(path), describeIssues(error, value, { noun: 'key', known: Object.keys(schema.shape) }))
  }
  for (const [path, message] of problemsIn(data, kind === 'extension'))
    throw refusal(offsetOf(path), `Bad "${path.join('.')}": ${message}.`)
  return data as Manifest
}
