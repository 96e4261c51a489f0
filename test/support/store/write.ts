import { isUtf8 } from 'node:buffer'
import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { homedir, hostname, tmpdir } from 'node:os'
import { join } from 'node:path'
import { gunzipSync } from 'node:zlib'
import { version } from '../../../sdk/version.ts'
import { checkout } from '../declarations.ts'
import { credential, furnish } from '../lab/furnish.ts'
import { openLab } from '../lab/lab.ts'
import { fixtureToken, placeholder, readCore, storesFolder } from './fixture.ts'
import { readPlugins } from './reads.ts'

const python = process.env.LABHOST_TEST_PYTHON
const dump = 'import sqlite3, sys\nprint(*sqlite3.connect(sys.argv[1]).iterdump(), sep="\\n")'
/** Exports, and the rest of the data folder, can be made again. */
const keptFile = /^(workspace|data\/(sessions|skills))\/(?!.*\.zip$)/

/** Writes the fixture of this version, through a real host. */
export async function writeStoreFixture() {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
  try {
    const { token, reads } = await work(folder)
    const files = readdirSync(folder, { recursive: true })
      .filter((path) => keptFile.test(path) && statSync(join(folder, path)).isFile())
      .map((path) => [path, contentOf(readFileSync(join(folder, path)))])
    const texts = {
      'store.sql': execFileSync(python, ['-c', dump, join(folder, 'data', 'labhost.db')], { encoding: 'utf8' }),
      'files.json': `${JSON.stringify(Object.fromEntries(files.toSorted()), null, 1)}\n`,
      'reads.json': `[\n${reads.map((read) => JSON.stringify(read)).join(',\n')}\n]\n`,
    }
    const cleaned = Object.entries(texts).map(([name, text]) => [name, withoutThisMachine(text, folder, token)])
    mkdirSync(join(storesFolder, version), { recursive: true })
    for (const [name, text] of cleaned) writeFileSync(join(storesFolder, version, name), text)
  } finally {
    rmSync(folder, { recursive: true, force: true })
  }
}

/** What is expected comes from the host that did the work, so a dump that loses something cannot pass. */
async function work(folder: string) {
  const lab = await openLab(folder)
  try {
    const { session } = await furnish(lab)
    const { token } = lab.host.createToken({ kind: 'agent', label: 'notebook' })
    lab.host.revokeToken(lab.host.createToken({ kind: 'operator' }).id)
    return { token, reads: [await readCore(lab.host), ...(await readPlugins(session))] }
  } finally {
    await lab.close()
  }
}

function contentOf(bytes: Buffer) {
  if (isUtf8(bytes)) return bytes.toString()
  refuseTraces(gunzipSync(bytes).toString())
  return { base64: bytes.toString('base64') }
}

function withoutThisMachine(text: string, folder: string, token: string) {
  const clean = text
    .replaceAll(folder, placeholder)
    .replaceAll(python, '/usr/bin/python3')
    .replaceAll(hash('sha256', token), hash('sha256', fixtureToken))
  refuseTraces(clean, token)
  return clean
}

function refuseTraces(text: string, ...more: string[]) {
  const traces = [
    ...more,
    credential,
    checkout,
    `${homedir()}/`,
    `${tmpdir()}/labhost`,
    ` ${hostname()}`,
    `"${hostname()}"`,
  ]
  const trace = traces.find((each) => text.includes(each))
  if (trace) throw new Error(`The fixture would hold ${trace}: …${text.substr(text.indexOf(trace) - 200, 400)}…`)
}
