import { randomBytes } from 'node:crypto'
import { appendFileSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { testUser, tokens } from '../support/cli.ts'
import { unzip } from '../support/crates.ts'
import { errorOf, tempFolder, testHost } from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'

const secret = 'pass&word-0451'
const rules = [{ method: 'credentials.set', decision: 'allow' as const }]

const writers = `
import bz2, gzip, io, struct, tarfile, zipfile, zlib, numpy
from xml.sax.saxutils import escape

def zipped(name, data, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", method) as archive:
        archive.writestr(name, data)
    return out.getvalue()

def tarred(data):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        (member := tarfile.TarInfo("member")).size = len(data)
        archive.addfile(member, io.BytesIO(data))
    return out.getvalue()

def bgzip_block(data):
    body = zlib.compress(data)[2:-4]
    header = b"\\x1f\\x8b\\x08\\x04\\0\\0\\0\\0\\0\\xff\\x06\\0BC\\x02\\0" + struct.pack("<H", len(body) + 25)
    return header + body + struct.pack("<II", zlib.crc32(data), len(data))

def npz(text):
    numpy.savez_compressed(out := io.BytesIO(), text=numpy.array([text]))
    return out.getvalue()

def save_all(prefix, value):
    text = f"{'filler ' * 30}{value}{' filler' * 30}"
    data, middle = text.encode(), len(text) // 2
    for name, content in {
        "gz": gzip.compress(data),
        "txt": zipped("a", data),
        "tar.gz": tarred(zipped("a.gz", gzip.compress(data))),
        "xlsx": zipped("xl/sharedStrings.xml", f"<si><t>{escape(text)}</t></si>"),
        "npz": npz(text),
        "vcf.gz": b"".join(map(bgzip_block, [data[:middle], data[middle:], b""])),
    }.items():
        open(f"{prefix}.{name}", "wb").write(content)
        host.save_artifact(f"{prefix}.{name}", infer_inputs=False)`
const kinds = ['gz', 'txt', 'tar.gz', 'xlsx', 'npz', 'vcf.gz']

async function run(host, code: string) {
  expect(errorOf(await host.run(code))).toBeUndefined()
}

async function crateOf({ call }) {
  const { path, gaps, unsearched } = await call('session_export', { format: 'crate' })
  const names = Object.keys(await unzip(path)).filter((name) => /^(artifacts|inputs|files|responses)\//.test(name))
  return { files: names.map((name) => name.split('/').at(-1)).sort(), gaps, unsearched }
}

test('a credential inside an archive keeps it out of the crate, also when another host exports it', async () => {
  const inputs = { 'login.gz': gzipSync(secret.repeat(9)), 'counts.gz': gzipSync('1,2,3') }
  const config = { workspace: tempFolder(inputs), dataDir: tempFolder(), rules }
  const host = await testHost(config)
  await run(host, `${writers}\nfor name in ["login.gz", "counts.gz"]: gzip.open(name).read()`)
  await host.call('credentials.set', { name: 'LOGIN', value: secret })
  await run(
    host,
    `save_all("leak", host.credentials.get("LOGIN")); save_all("clean", "nothing to hide")
open("opaque.bz2", "wb").write(bz2.compress(host.credentials.get("LOGIN").encode())); host.save_artifact("opaque.bz2", infer_inputs=False)`,
  )
  const here = await crateOf(host)
  await host.close()
  const elsewhere = await crateOf(await (await testHost(config)).resumeSession(host.session.id))

  for (const { files, gaps } of [here, elsewhere]) {
    expect(files).toEqual([...kinds.map((kind) => `clean.${kind}`), 'counts.gz'].sort())
    for (const name of [...kinds.map((kind) => `leak.${kind}`), 'login.gz'])
      expect(gaps).toContainEqual(expect.stringContaining(`"${name}" is left out. It holds a secret`))
    expect(gaps).toContainEqual(expect.stringContaining('"opaque.bz2" is left out. It holds bzip2 data'))
  }
})

test('a key that a cell spells out is looked for too, and what cannot be opened is named', async () => {
  const host = await testHost({ options: { record: { unpackedBytes: 2 ** 20 } } })
  await run(
    host,
    `${writers}
API_KEY = "spelt-out-in-code"
save_all("leak", API_KEY)
for name, content in {"data.bz2": bz2.compress(b"1"), "bomb.gz": gzip.compress(gzip.compress(bytes(10**8)))}.items():
    open(name, "wb").write(content); host.save_artifact(name)`,
  )
  const { files, gaps, unsearched } = await crateOf(host)
  expect(files).toEqual(['data.bz2'])
  expect(gaps).toContainEqual(expect.stringMatching(/"bomb.gz" is left out.*unpackedBytes/))
  expect(unsearched).toEqual([expect.stringMatching(/"data.bz2" holds bzip2 data, which was not searched/)])
})

test("a download that echoes its URL's token inside gzip is left out", async () => {
  const { url } = await loopbackServer((request, response) => response.end(gzipSync(request.url.repeat(9))))
  const host = await testHost({ egress: { origins: [url] }, rules: [{ method: 'web_*', decision: 'allow' }] })
  await host.call('web_download', { url: `${url}/a.gz?access_token=token-in-a-url-3`, path: 'a.gz' })
  expect((await crateOf(host)).files).toEqual([])
})

test("an export replaces the session's own unedited export, and any other file only when told to", async () => {
  const user = testUser({ 'mine.ipynb': 'my work' })
  const { client, url } = await user.serve(['--workspace', user.cwd])
  const { id, call } = await client.openSession()
  const env = { LABHOST_AGENT_TOKEN: tokens.agent }
  const ways = {
    method: (path: string, overwrite?: true) =>
      call('session_export', { path, overwrite }).catch((error) => error.message),
    command: async (path: string, overwrite?: true) =>
      (await user.labhost(['export', id, '--url', url, '--out', path, ...(overwrite ? ['--overwrite'] : [])], env))
        .stderr,
  }
  const read = () => readFileSync(join(user.cwd, 'mine.ipynb'), 'utf8')
  for (const [name, exportTo] of Object.entries(ways)) {
    writeFileSync(join(user.cwd, 'mine.ipynb'), 'my work')
    const refusal = await exportTo('mine.ipynb')
    expect([read(), refusal]).toEqual(['my work', expect.stringContaining('overwrite')])
    await exportTo('mine.ipynb', true)
    await call('kernel.execute', { code: `"after the ${name}"` })
    await exportTo('mine.ipynb')
    expect(read()).toContain(`after the ${name}`)
  }
})

test.each([false, true])(
  'a large artifact adds little to the memory of its export (a key is known: %s)',
  async (hasKey) => {
    const user = testUser()
    for (let block = 0; block < 20; block++) appendFileSync(join(user.cwd, 'large.bin'), randomBytes(2 ** 24))
    const { client, child } = await user.serve(['--workspace', user.cwd])
    const { call } = await client.openSession()
    if (hasKey) await call('kernel.execute', { code: `API_KEY = "${secret}"` })
    await call('session_export', { format: 'crate' })
    await call('save_artifact', { path: 'large.bin' })

    const megabytes = (key: string) =>
      Number(new RegExp(`${key}:\\s+(\\d+)`).exec(readFileSync(`/proc/${child.pid}/status`, 'utf8'))[1]) / 1000
    const resetPeak = '5'
    writeFileSync(`/proc/${child.pid}/clear_refs`, resetPeak)
    const before = megabytes('VmRSS')
    expect(await call('session_export', { format: 'crate' })).toMatchObject({ gaps: [] })
    expect(megabytes('VmHWM') - before).toBeLessThan(100)
  },
)
