import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { environmentBeyondCells } from 'labhost/plugins/sandbox/contract'
import { isProgram } from '#lib/programs'
import { type Settings, trustedProgram, z } from '#sdk'
import { cellsCanWrite } from '#sdk/programs'

const Python = z.object({ executable: z.string(), prefix: z.string(), version: z.string() })
/** An installation of Python itself, and not a virtual environment. No cell can have changed it. */
export type Python = z.output<typeof Python>

const describe = `
import json, os, sys, venv
assert sys.version_info >= (3, 10)
version = ".".join(map(str, sys.version_info[:3]))
print(json.dumps({"executable": os.path.realpath(sys.executable), "prefix": sys.base_prefix, "version": version}))`

const names = ['python3', ...Array.from({ length: 10 }, (_, index) => `python3.${19 - index}`)]

/** Those behind the given interpreters, and then those on PATH. Each is asked only when the one before will not do. */
export async function* pythonsHere(settings: Settings, first: (string | undefined)[]): AsyncGenerator<Python> {
  const given = first.flatMap((path) =>
    path?.startsWith('/') && isProgram(path) && !cellsCanWrite(path, settings) ? path : [],
  )
  for (const path of [...given, ...names.flatMap((name) => trustedProgram(name, settings) ?? [])]) {
    const python = await pythonBehind(path, settings)
    if (python) yield python
  }
}

export async function pythonBehind(path: string, settings: Settings): Promise<Python | undefined> {
  const options = { cwd: '/', env: environmentBeyondCells(settings, settings.workspace), timeout: 30_000 }
  return promisify(execFile)(path, ['-ISc', describe], options).then(
    ({ stdout }) => Python.parse(JSON.parse(stdout)),
    () => undefined,
  )
}
