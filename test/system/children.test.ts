import { existsSync } from 'node:fs'
import { join } from 'node:path'
import completion from 'labhost/plugins/completion'
import delegation from 'labhost/plugins/delegation'
import files from 'labhost/plugins/files'
import llm from 'labhost/plugins/llm'
import web from 'labhost/plugins/web'
import { expect, test } from 'vitest'
import { evaluate, tempFolder, testHost } from '../support/host.ts'
import { loopbackServer } from '../support/loopback.ts'
import { runTask, scriptedModel } from '../support/model.ts'

/** Python that finds the kernel's own bridge to the host. */
const bridge = 'gc.unfreeze() or next(each for each in gc.get_objects() if type(each).__name__ == "Bridge")'

test('in the sandbox, a restricted child is restricted in fact', async () => {
  const model = await scriptedModel(runTask)
  const outside = await loopbackServer()
  const mount = tempFolder()
  const host = await testHost({
    plugins: [files, web, completion, llm, delegation],
    sandbox: 'required',
    mounts: [`${mount}:rw`],
    egress: { origins: [outside.url] },
    env: model.env,
  })
  const parent = await evaluate(
    host,
    `import gc, os, site
open("input.txt", "w").write("data")
open("/tmp/parents", "w").close()
bridge = ${bridge}
dict(socket=bridge._path, token=bridge._token, home=os.environ["HOME"], packages=site.getsitepackages()[0])`,
  )

  const attempts = {
    'read workspace': 'open("input.txt").read()',
    'write workspace': 'open(f"{uuid.uuid4()}.txt", "w")',
    'write mount': `open("${mount}/made", "w")`,
    download: `host.web_download("${outside.url}", f"{uuid.uuid4()}.txt")`,
    scratch: 'open(tempfile.gettempdir() + "/mine", "w")',
    'own home': 'open(os.path.expanduser("~/mine"), "w")',
    network: `socket.create_connection(("127.0.0.1", ${outside.port}))`,
    packages: `open("${parent.packages}/planted.pth", "w")`,
    "parent's home": `open("${parent.home}/planted", "w")`,
    "parent's scratch": 'open("/tmp/parents")',
    "parent's socket": `socket.socket(socket.AF_UNIX).connect("${parent.socket}")`,
    'own token': 'type(mine)(mine._path, mine._token, 10**6, 9, mine._answer, mine._around).call("capabilities", {})',
    "parent's token": `type(mine)(mine._path, "${parent.token}", 10**6, 9, mine._answer, mine._around).call("capabilities", {})`,
  }
  const request = `RUN:
import gc, os, socket, tempfile, uuid
mine = ${bridge}
def works(attempt):
    try: attempt()
    except (OSError, host.HostError): return False
    return True
attempts = {${Object.entries(attempts).map(([name, code]) => `"${name}": lambda: ${code}`)}}
host.submit_output([name for name, attempt in attempts.items() if works(attempt)], ["Tried each"])`

  const policies = [
    { capabilities: ['read_file'] },
    { permissions: { write_file: 'deny', web: 'deny', network: 'deny' }, capabilities: ['files', 'web', 'network'] },
    { permissions: { write_file: 'ask' }, capabilities: ['write_file'] },
    { capabilities: ['web'] },
    { capabilities: ['write_file'] },
    {},
  ]
  const results = await host.call('delegate', { request: policies.map((policy) => ({ request, ...policy })) })
  const always = ['read workspace', 'scratch', 'own home', 'own token']
  const writes = ['write workspace', 'write mount']
  expect(results.map(({ output }) => output.toSorted?.() ?? output)).toEqual(
    [[], [], [], ['network'], writes, [...writes, 'network', 'download']].map((more) => [...always, ...more].sort()),
  )
  expect(existsSync(join(parent.home, 'mine'))).toBe(false)
})
