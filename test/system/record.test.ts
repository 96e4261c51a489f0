import { execFile } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { record, science } from 'labhost/plugins'
import { fixtureReplies, startMirror } from 'labhost/testing'
import { expect, test } from 'vitest'
import { checkout, testUser } from '../support/cli.ts'
import { replay, resealed, saved, statusesOf, tapeOf, unzip, zipped } from '../support/crates.ts'
import { python, tempFolder, testHost } from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'
import { remoteHost } from '../support/remote.ts'
import { sharedSshd } from '../support/sshd.ts'

const sshd = sharedSshd()
const run = promisify(execFile)

const analysis = `
import pandas as pd
wanted = pd.read_csv("genes.csv")["gene"][0]
proteins = host.science.search("uniprot", "gene:" + wanted)
papers = host.science.search("openalex", "kinase inhibitors")
host.science.download("uniprot", "P00533", "fasta")
proteins
# %%
table = pd.concat([proteins.to_df(), papers.to_df()])[["id", "title"]]
table["length"] = len(open("P00533.fasta").read())
table.to_csv("table.csv", index=False)
table["title"].str.len().plot.bar().figure.savefig("figure.png")
display({"text/x-odd": {"not": "text"}}, raw=True)
saved = [host.save_artifact(name) for name in ("table.csv", "figure.png")]
`

async function crateOf(cells: string[]) {
  const host = await testHost()
  for (const code of cells) await host.run(code)
  return (await host.call('session_export', { format: 'crate' })).path
}

test('an analysis is exported, and replays offline for someone else', async () => {
  const fixtures = fixtureReplies(science, new URL('../../plugins/science/fixtures', import.meta.url))
  const mirror = await startMirror((request) =>
    request.url.pathname.endsWith('.fasta') ? { body: '>sp|P00533|EGFR_HUMAN\nMRPSG\n' } : fixtures(request),
  )
  const author = testUser(
    { 'analysis.py': analysis, 'genes.csv': 'gene\nEGFR\n' },
    { LABHOST_SCIENCE_MIRROR: mirror.url, OPENALEX_API_KEY: 'the-openalex-key' },
  )
  const ran = await author.labhost(['run', 'analysis.py', '--json']).finally(mirror.close)
  expect(ran.status, ran.stderr).toBe(0)
  const { session } = ran.json()
  const [crate, notebook] = [join(author.cwd, 'out/a.zip'), join(author.cwd, 'a.ipynb')]
  expect(await author.labhost(['export', session, '--format', 'crate', '--out', crate])).toMatchObject({
    status: 0,
    stderr: '',
  })
  expect(await author.labhost(['export', session, '--format', 'ipynb', '--out', notebook])).toMatchObject({ status: 0 })

  const entries = await unzip(crate)
  const [search] = tapeOf(entries)
  expect(String(entries.SHA256SUMS)).toContain(`${search.outcome.result.provenance.response_sha256}  responses/`)
  expect(JSON.stringify(mirror.requests)).toContain('the-openalex-key')
  expect(Object.values(entries).join()).not.toContain('the-openalex-key')
  expect(readFileSync(notebook, 'utf8')).toContain('"image/png"')
  const checking = run(python, [join(checkout, 'test/support/check_crate.py'), crate, notebook], {
    env: { HOME: author.home },
  })

  const reader = testUser()
  const replayed = await reader.labhost(['replay', crate, '--json'])
  expect(replayed.status, replayed.stdout + replayed.stderr).toBe(0)
  expect(replayed.json()).toMatchObject({ status: 'identical', sandboxed: true, packages: [], notes: [] })
  expect(statusesOf(replayed.json()).slice(-2)).toEqual(['table.csv identical', 'figure.png identical'])
  expect(existsSync(reader.dataDir)).toBe(false)

  const changed = {
    ...entries,
    'notebook.ipynb': String(entries['notebook.ipynb']).replaceAll('kinase inhibitors', 'kinase inhibitorz'),
  }
  expect(await reader.labhost(['replay', saved(await zipped(changed))])).toMatchObject({
    status: 3,
    stdout: '',
    stderr: expect.stringContaining('"notebook.ipynb" fails its checksum'),
  })
  changed['record.json'] = String(entries['record.json']).replace(/("name": "pandas",\s+"version": )"[^"]+"/, '$1"0.1"')
  const drifted = await reader.labhost(['replay', saved(await zipped(resealed(changed)))])
  expect(drifted.status).toBe(1)
  expect(drifted.stdout).toMatch(/Drift: .*kinase inhibitorz.*nearest taped call is science.search.*kinase inhibitors/)
  expect(drifted.stdout).toMatch(/table.csv +missing[\s\S]*pandas was 0.1, and is \d/)

  const { checks, ...verdict } = JSON.parse((await checking).stdout)
  expect(verdict).toEqual({
    passed: true,
    issues: [],
    results: expect.arrayContaining([expect.stringMatching(/table.csv$/), expect.stringMatching(/figure.png$/)]),
  })
  expect(checks).toBeGreaterThan(20)
})

test("a crate's code reaches nothing of the user's", async () => {
  const server = await loopbackServer()
  const mount = tempFolder({ 'data.txt': 'private' })
  const started = join(tempFolder(), 'started')
  const config = {
    secrets: { MINE: { projects: ['default'] } },
    egress: { origins: [server.url] },
    options: { kernel: { passEnv: ['MINE'] } },
  }
  const servers = { mcpServers: { mine: { command: 'touch', args: [started] } } }
  const user = testUser(
    { 'mine.ts': `export default ${JSON.stringify(config)}`, 'mcp.json': JSON.stringify(servers) },
    {
      MINE: 'private',
      PIP_INDEX_URL: server.url,
      LABHOST_CONFIG: 'mine.ts',
      LABHOST_MCP_CONFIG: 'mcp.json',
      LABHOST_MOUNTS: mount,
      LABHOST_SCIENCE_MIRROR: server.url,
      LABHOST_UNATTENDED_APPROVAL: 'allow',
    },
  )
  const attempts = [
    `open("${mount}/data.txt")`,
    `host.read_file("${mount}/data.txt")`,
    `open("${user.cwd}/mine.ts")`,
    'import os; os.environ["MINE"]',
    'host.credentials.get("MINE")',
    'host.mcp.tools("mine")',
    `host.web_fetch("${server.url}")`,
    'host.science.search("uniprot", "EGFR")',
    'host.kernel.install("anything")',
    `import urllib.request as web; web.urlopen("${server.url}")`,
    `web.build_opener(web.ProxyHandler({"http": os.environ["PIP_PROXY"]})).open("${server.url}")`,
  ]
  const cells = [...attempts, 'host.write_file("own.txt", "x")'].map((source, index) => ({
    cell_type: 'code',
    id: `cell-${index}`,
    source,
    metadata: {},
  }))
  const forged = resealed({ ...(await unzip(await crateOf([]))), 'notebook.ipynb': JSON.stringify({ cells }) })
  const replayed = await user.labhost(['replay', saved(await zipped(forged)), '--json'], { no_proxy: '', NO_PROXY: '' })
  expect(replayed.status, replayed.stderr).toBe(1)
  expect(replayed.json().cells.map(({ replayed }) => replayed)).toEqual([...attempts.map(() => 'error'), 'ok'])
  expect([server.requests, existsSync(started)]).toEqual([[], false])
})

test("a job's outputs come from the tape, but only for the input that it was sent", async () => {
  const options = { sshConfig: sshd.config, targets: { box: { pollSeconds: 0.1 } } }
  const host = await remoteHost(options, { plugins: [record] })
  await host.run(`open("in.txt", "w").write("sent")
job = host.jobs.submit("box", "date +%N | cat - in.txt > out.txt", inputs=["in.txt"], outputs=["out.txt"])
[output] = host.jobs.wait(job["job_id"])["outputs"]
host.materialise_artifact(output["version_id"])
[copy] = host.jobs.download(job["job_id"], "fetched")
paths = [host.artifact_path(output["version_id"]), "out.txt", copy["path"]]
open("final.txt", "w").write("".join(open(path).read().upper() for path in paths))
host.save_artifact("final.txt")`)
  const { path } = await host.call('session_export', { format: 'crate' })
  const report = await replay(host, path)
  expect(report.status).toBe('identical')
  expect(statusesOf(report)).toEqual(expect.arrayContaining(['out.txt restored', 'final.txt identical']))

  const notebook = saved(String((await unzip(path))['notebook.ipynb']).replace('sent', 'other'), 'edited.ipynb')
  expect((await replay(host, path, { notebook })).drift).toMatchObject([
    { method: 'jobs.submit', message: expect.stringContaining('other bytes in "in.txt"') },
  ])
})

const answerPrompt = `
import sys, pexpect
answer, program, *arguments = sys.argv[1:]
command = pexpect.spawn(program, arguments, encoding="utf-8", timeout=100)
command.expect("Run it")
command.sendline(answer)
print(command.read())
`

test('with no sandbox it asks first, and refuses if nobody is there', async () => {
  const trace = join(tempFolder(), 'trace')
  const crate = await crateOf([`import os\nif os.path.exists("${trace}"): open("${trace}", "w").write("ran")`])
  writeFileSync(trace, '')
  const user = testUser({}, { LABHOST_SANDBOX: 'off', LABHOST_UNATTENDED_APPROVAL: 'allow' })
  const command = [process.execPath, join(checkout, 'dist/cli/main.js'), 'replay', crate]
  const answering = async (answer) =>
    (await run(python, ['-c', answerPrompt, answer, ...command], { cwd: user.cwd, env: user.env })).stdout

  expect(await user.labhost(['replay', crate])).toMatchObject({
    status: 3,
    stderr: expect.stringMatching(/no sandbox.*Nobody is there to ask/),
  })
  expect(await answering('')).toContain('verified, and not run')
  expect(readFileSync(trace, 'utf8')).toBe('')
  expect(await answering('y')).toContain('Nothing was compared')
  expect(readFileSync(trace, 'utf8')).toBe('ran')
})
