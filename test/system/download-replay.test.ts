import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { completion, data, files, record } from 'labhost/plugins'
import { createMirroredHost } from 'labhost/testing'
import { expect, onTestFinished, test } from 'vitest'
import { replay, statusesOf } from '../support/crates.ts'
import { errorOf, python } from '../support/host.ts'

test('downloads that met a file of their name replay as they went', async () => {
  const fasta = '>sp|P00533|EGFR_HUMAN\nMRPSG\n'
  const host = await createMirroredHost(() => ({ body: fasta }), {
    plugins: [files, data, record, completion],
    env: { LABHOST_KERNEL_PYTHON: python },
  })
  onTestFinished(() => host.close())
  writeFileSync(join(host.workspace, 'same.fasta'), fasta)
  const cell = await host.run(`
def download(path, **more):
    try: host.science.download("uniprot", "P00533", "fasta", path, **more)
    except HostError as error: return error.code + open(path).read()
    return open(path).read()
open("mine.fasta", "w").write("mine")
seen = [download("same.fasta"), download("mine.fasta"), download("mine.fasta", overwrite=True)]
seen.append(host.submit_output({"files": ["same.fasta", "mine.fasta"]}, ["Fetched it"])["verified"])
assert seen == [${JSON.stringify(fasta)}, "conflictmine", ${JSON.stringify(fasta)}, True], seen
open("seen.txt", "w").write(repr(seen)); host.save_artifact("seen.txt")`)
  expect(errorOf(cell)).toBeUndefined()

  const report = await replay(host, (await host.call('session_export', { format: 'crate' })).path)
  expect(report).toMatchObject({ drift: [], cells: [{ replayed: 'ok' }] })
  expect(statusesOf(report)).toContain('seen.txt identical')
})
