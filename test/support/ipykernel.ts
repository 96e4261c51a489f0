import { execFile, execFileSync } from 'node:child_process'
import { promisify } from 'node:util'
import { evaluate, python } from './host.ts'

/** A Python with ipykernel 6 and IPython 8. It is built once, beside the usual one. */
export function olderPython() {
  const script = new URL('../../scripts/python.js', import.meta.url).href
  const packages = ['ipykernel<7', 'ipython<9', 'ipywidgets', 'matplotlib']
  const code = `console.log(await (await import('${script}')).developmentPython(${JSON.stringify(packages)}))`
  return execFileSync(process.execPath, ['--input-type=module', '-e', code], { encoding: 'utf8' }).trim()
}

/** Sends the host's kernel some code, and a question, as another Jupyter client. Returns the error of each. */
export async function attachAsClient(host, code: string) {
  const file = await evaluate(host, 'import ipykernel\nipykernel.get_connection_file()')
  const client = `import sys, jupyter_client
client = jupyter_client.BlockingKernelClient(connection_file=sys.argv[1])
client.load_connection_file(); client.start_channels()
for reply in client.execute(sys.argv[2], reply=True, timeout=60), client.inspect("x", reply=True, timeout=60):
    print(reply["content"].get("evalue"))`
  const { stdout } = await promisify(execFile)(python, ['-c', client, file, code])
  return stdout.trim().split('\n')
}
