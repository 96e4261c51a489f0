import { readdirSync, readFileSync } from 'node:fs'
import type { BootSettings, OwnCode, Question } from 'labhost/plugins/kernel/contract'
import { handoverSource, type SandboxBootSettings } from 'labhost/plugins/sandbox/contract'
import type { Plugin } from '#sdk'

/** A Python file that ships beside this one. */
export function pythonSource(name: string): string {
  return readFileSync(new URL(name, import.meta.url), 'utf8')
}

/** JSON's string syntax is also Python's. */
function pythonValue(value: unknown): string {
  return `__import__("json").loads(${JSON.stringify(JSON.stringify(value))})`
}

/** Code that gives a new kernel its `host`. Nothing is installed into the user's environment. */
export function bootCode(
  given: BootSettings & Partial<SandboxBootSettings> & { activation: object; seed: string; r?: object },
  plugins: readonly Plugin[],
): OwnCode {
  const extensions = plugins.flatMap(({ id, python }) => (python ? [[moduleOf(id), readFileSync(python, 'utf8')]] : []))
  const files = readdirSync(new URL('labhost_kernel', import.meta.url), { recursive: true, encoding: 'utf8' }).filter(
    (file) => file.endsWith('.py'),
  )
  const modules = Object.fromEntries([
    ['labhost_loader', pythonSource('loader.py')],
    ['labhost_handover', handoverSource()],
    ...files.map((file) => [
      `labhost_kernel.${file.slice(0, -3).replace('/', '.')}`.replace('.__init__', ''),
      pythonSource(`labhost_kernel/${file}`),
    ]),
    ...extensions,
  ])
  const settings = {
    network: null,
    refusals: [],
    is_sandboxed: false,
    ...given,
    extensions: extensions.map(([name]) => name),
  }
  const code = `exec(
    get_ipython().parent_header["metadata"].pop("loader"),
    {"__name__": "labhost_loader", "payload": get_ipython().parent_header["metadata"].pop("payload")},
)`
  const loader = `${modules.labhost_loader}\nboot(**payload, entry="start")`
  return { code, metadata: { loader, payload: { modules, settings } } }
}

/** Code that lets plugins' modules extend `host`. They may call it, so this waits for a session. */
export const installCode = '__import__("labhost_kernel.start").start.install_extensions()'

function moduleOf(plugin: string): string {
  return `labhost_plugin_${plugin.replaceAll('-', '_')}`
}

/** Code that prints the answer on a line that starts with `marker`. It binds the inspector anew each time. */
export function inspectionCode(question: Question, marker: string): string {
  return [
    'from labhost_kernel.inspection import print_answer as _labhost_inspect',
    `_labhost_inspect(${pythonValue(question)}, ${JSON.stringify(marker)})`,
  ].join('\n')
}
