import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { defineMethod, definePlugin, z } from 'labhost'
import data from 'labhost/plugins/data'
import files from 'labhost/plugins/files'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { beforeEach, expect, test } from 'vitest'
import { evaluate, sharedHost } from '../support/host.ts'

const method = (name, input) =>
  defineMethod({
    name,
    summary: 'x',
    input: z.strictObject(input),
    output: z.unknown(),
    policy: { effect: 'store', default: 'allow' },
  })

const plugin = definePlugin({
  id: 'tools',
  apiVersion: 1,
  needs: { files: workspaceFiles },
  methods: {
    measure: method('measure', { name: z.string() }),
    describe: method('describe', { path: z.string() }),
    store: method('store', { name: z.string() }),
  },
  activate: ({ needs: { files } }) => ({
    measure: async ({ name }, call) => (await text((await files.open(call, name)).handle.createReadStream())).length,
    describe: ({ path }) => ({ content: `Something about ${path}` }),
    store: async ({ name }, call) => (await files.write(call, name, Buffer.from('x'), { overwrite: false })).bytes,
  }),
})

const host = sharedHost({ plugins: [files, data, plugin] })
beforeEach(() => host.call('kernel.restart'))

const lineageOf = (path) => evaluate(host, `host.lineage[host.save_artifact("${path}")["version_id"]]`)
const inputsOf = async (path) => (await lineageOf(path)).inputs.map(({ filename }) => filename)
const put = (...names) => names.map((name) => writeFileSync(join(host.workspace, name), name))

test("a call's inputs are the files that it opened, whatever its arguments and result are called", async () => {
  put('opened', 'only-named', 'saved')
  await host.run(
    '[host.measure("opened"), host.describe("only-named"), host.save_artifact("saved"), host.store("out")]',
  )
  expect(await lineageOf('out')).toMatchObject({
    inputs: [{ filename: 'opened', basis: 'read' }],
    unresolved_inputs: [],
  })
})

test("a call's uses belong to its statement, beside the kernel's own", async () => {
  put('first', 'second', 'third')
  await host.run(`
text = host.read_file("first")["content"] + open("second").read()
text and host.store("middle")
host.read_file("third")
open("end", "w").write(open("middle").read())`)
  expect(await inputsOf('middle')).toEqual(['first', 'second'])
  expect(await inputsOf('end')).toEqual(['middle', 'first', 'second'])
})

test('a call that finds its bytes already there has written nothing', async () => {
  expect((await host.run('host.store("once")')).files_written).toEqual(['once'])
  expect((await host.run('host.store("once")')).files_written).toEqual([])
})
