import { mkdirSync, mkdtempSync, realpathSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { dirname, join, resolve } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import bash from 'labhost/plugins/bash'
import completion from 'labhost/plugins/completion'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import science from 'labhost/plugins/science'
import session from 'labhost/plugins/session'
import { startMirror } from 'labhost/testing'
import { afterAll, beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { evaluate, eventually, sharedHost } from '../support/host.ts'

const fasta = '>sp|P00533|EGFR_HUMAN\nMRPSG\n'
const mirror = await startMirror(({ url }) => ({
  body: url.pathname.endsWith('.fasta') ? fasta : JSON.stringify({ results: [{ primaryAccession: 'P00533' }] }),
}))
const mount = realpathSync(mkdtempSync(join(tmpdir(), 'labhost-test-')))
const host = sharedHost({
  plugins: [files, data, bash, session, science, completion],
  mounts: [`${mount}:rw`],
  options: { science: { mirror: mirror.url } },
  rules: [{ method: '*', decision: 'allow' }],
})
afterAll(() => mirror.close().then(() => rmSync(mount, { recursive: true })))

let count = 0
let name = ''
beforeAll(() => host.run('import os, pathlib'))
beforeEach(() => {
  name = `de${++count}.csv`
})

const named = (text) => text.replaceAll('FILE', name).replaceAll('MOUNT', mount)
async function run(...cells) {
  for (const code of cells) expect(await host.run(named(code))).toMatchObject({ status: 'ok' })
}
const submit = (output, through = host) => through.call('submit_output', { output, completion_bullets: ['Ran it'] })

/** As a person would, while no cell runs. */
async function leaveFromLastWeek(path = name, content = 'gene,1\n') {
  const file = resolve(host.workspace, path)
  const lastWeek = new Date(Date.now() - 7 * 24 * 3600_000)
  await sleep(15)
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(file, content)
  utimesSync(file, lastWeek, lastWeek)
  await sleep(15)
}

function unverified(path = name) {
  return { status: 'accepted', verified: false, unverified_reason: expect.stringContaining(`not make "${path}"`) }
}

describe('a file that is not there', () => {
  test.each([
    ['since deleted', 'FILE', ['open("FILE", "w").close()', 'os.remove("FILE")']],
    ['since renamed', 'FILE', ['open("FILE", "w").close()', 'os.rename("FILE", "moved")']],
    ['in another folder', 'FILE', ['host.write_file("old/FILE", "x")', 'host.save_artifact("old/FILE")']],
    [
      'with only its checksum kept',
      'FILE',
      ['host.write_file("FILE", "x"); host.prov_record("FILE"); os.remove("FILE")'],
    ],
    ['with a space in its name', 'never FILE', ['open("FILE", "w").close()']],
  ])('is rejected: %s', async (_, claim, cells) => {
    await run(...cells)
    await expect(submit({ files: [named(claim)] })).rejects.toThrow(`"${named(claim)}"`)
  })

  test('by the end of the cell withdraws the submission', async () => {
    await run('open("FILE", "w").close(); host.submit_output({"file": "FILE"}, ["Ran"]); os.remove("FILE")')
    expect(await host.call('submission_status')).toEqual({
      submission: null,
      withdrawn_reason: expect.stringContaining(name),
    })
  })
})

describe("last week's file", () => {
  beforeEach(() => leaveFromLastWeek())

  test('is named in a notice, after the command that failed to replace it', async () => {
    const code = '!Rscript-missing de.R\nhost.save_artifact("FILE")\nhost.submit_output({"files": ["FILE"]}, ["Ran"])'
    const { status, notices } = await host.run(named(code))
    expect((await host.call('submission_status')).submission.verified).toBe(false)
    expect([status, notices]).toEqual([
      'ok',
      [
        { kind: 'unverified', message: expect.stringContaining(`did not make "${name}"`) },
        { kind: 'command_failed', message: expect.stringContaining('status 127: Rscript-missing de.R') },
      ],
    ])
  })

  test.each([
    'open("FILE").read()',
    '!touch FILE',
    'pathlib.Path("FILE").touch()',
    'open("FILE", "a").close()',
    'open("FILE", "a").close(); os.utime("FILE")',
    'os.utime("FILE"); open("FILE", "r+").close()',
    'with open("FILE", "a") as f: f.write("more")',
    '!chmod 600 FILE',
    '!mv FILE aside && mv aside FILE',
    'os.rename("FILE", "aside"); os.rename("aside", "FILE")',
    'host.save_artifact("FILE", producing_cell_id=host.kernel.status()["running_cell"])',
    'kept = host.session_create_checkpoint()["checkpoint"]["checkpoint_id"]\nopen("FILE", "w").close()\nhost.session_revert(kept)',
  ])("does not become the session's by %j", async (code) => {
    await run(code)
    expect(await submit({ files: [name] })).toMatchObject(unverified())
  })

  test("is not the session's as an artifact either, however that is named", async () => {
    const { version_id, artifact_id } = await host.call('save_artifact', { path: name })
    await host.call('restore_artifact_version', { artifact_id, version_id })
    await run('os.remove("FILE")')
    const copy = await host.call('artifact_path', { version_id })
    for (const artifact of [name, version_id, artifact_id, `{{artifact:${version_id}}}`, copy])
      expect(await submit({ artifact })).toMatchObject(unverified())
  })

  test('leaves unverified a folder that holds it', async () => {
    await leaveFromLastWeek(`mixed/${name}`)
    await run('open("mixed/run.log", "w").close()')
    expect(await submit({ saved_to: 'mixed/' })).toMatchObject(unverified(`mixed/${name}`))
  })

  test.each([
    '!echo gene,1 > FILE',
    'pathlib.Path("FILE").write_text("gene,1\\n")',
    'host.bash("echo new > part && mv part FILE")',
    'pathlib.Path("part").write_text("new"); os.replace("part", "FILE")',
    'host.edit_file("FILE", "1", "2")',
  ])("becomes the session's by %j", async (code) => {
    await run(code)
    expect(await submit({ files: [name] })).toMatchObject({ verified: true })
  })
})

describe('a file that the session made', () => {
  test.each([
    ['FILE', ['!echo a > FILE', 'with open("FILE", "a") as f: f.write("b")']],
    ['FILE', ['!echo a > FILE\nwith open("FILE", "a") as f: f.write("b")']],
    ['FILE', ['with open("FILE", "a") as f: f.write("b")', '!chmod 600 FILE']],
    ['FILE', ['!echo a > draft', 'import time; time.sleep(0.02)', '!mv draft FILE']],
    ['FILE', ['host.write_file("draft", "a")', 'os.rename("draft", "FILE")']],
    ['FILE', ['!echo a > FILE', 'host.save_artifact("FILE"); os.remove("FILE")']],
    ['my results/the FILE', ['!mkdir "my results" && echo a > "my results/the FILE"']],
    ['dated/FILE', ['!mkdir dated && echo a > dated/FILE && touch -t 202001010000 dated/FILE']],
    ['MOUNT/FILE', ['!echo a > MOUNT/FILE']],
  ])('is verified: %s after %j', async (claim, cells) => {
    await run(...cells)
    expect(await submit({ files: [named(claim)] })).toMatchObject({ verified: true })
  })

  test('is verified in the cell of the command that writes it', async () => {
    const code = '!echo a > FILE\nhost.submit_output({"file": "FILE"}, ["Ran"])'
    expect(await evaluate(host, named(code))).toMatchObject({ verified: true })
  })

  test('is verified with no cell at all, and for no other session', async () => {
    await host.call('write_file', { path: name, content: 'a' })
    const { version_id } = await host.call('save_artifact', { path: name })
    await leaveFromLastWeek('P00533.fasta', fasta)
    const download = await host.call('science.download', { database: 'uniprot', id: 'P00533', format: 'fasta' })
    const output = { files: [name, download.path], artifacts: [version_id, download.version_id] }
    expect(await submit(output)).toMatchObject({ verified: true })
    expect(await submit({ file: name }, await host.openSession())).toMatchObject(unverified())
  })

  test("is verified if a child agent's kernel wrote it, though that has ended", async () => {
    const child = host.narrow(host.session, {})
    await child.call('kernel.execute', { code: named('!echo a > FILE') })
    await child.call('kernel.restart')
    expect(await submit({ file: name })).toMatchObject({ verified: true })
  })

  test('is not one that another session wrote while its cell ran', async () => {
    const other = await host.openSession()
    const waiting = run('!touch FILE.waiting; until test -e FILE; do sleep 0.02; done')
    await eventually(() => statSync(join(host.workspace, `${name}.waiting`)))
    await other.call('write_file', { path: name, content: 'a' })
    await waiting
    expect(await submit({ file: name })).toMatchObject(unverified())
    expect(await submit({ file: name }, other)).toMatchObject({ verified: true })
  })

  test('includes a result that came as an artifact, with no file', async () => {
    const { version_id } = await host.call('science.fetch', { database: 'uniprot', ids: ['P00533'] })
    expect(await submit({ artifact: version_id })).toMatchObject({ verified: true })
  })

  test.each(['FILE', 'MOUNT/FILE'])("is the session's no longer once a person has replaced %s", async (path) => {
    await run(`!echo a > ${path}`)
    await sleep(15)
    writeFileSync(resolve(host.workspace, named(path)), 'b\n')
    expect(await submit({ file: named(path) })).toMatchObject(unverified(named(path)))
  })
})
