import { withoutLogin } from 'labhost/plugins/sandbox/contract'
import { z } from '#sdk'
import { CondaPackage, minorOf, PackageFile, pythonAmong, Spec, withLeaves } from './lock.ts'
import type { Python } from './pythons.ts'
import type { Steps } from './steps.ts'

const url = z.string().transform(withoutLogin).pipe(PackageFile.shape.url)
const SolvedConda = z.array(CondaPackage.omit({ is_leaf: true }).extend({ url, depends: z.array(z.string()) }))
const SolvedPypi = z.object({
  files: z.array(PackageFile.extend({ url })),
  /** Folders and repositories, as arguments for pip. They have no checksum, so they stay out of what is shared. */
  local: z.array(z.string().max(4096)).max(200),
  /** Of exact versions, those that no index has. */
  unavailable: z.array(z.string().max(500)),
})

interface PypiRequest extends Partial<Pick<Spec, 'file'>> {
  requirements: string[]
  /** They are exact, and whole. Each of these checksums is preferred to another file of the same version. */
  exactly?: string[]
  workspace?: string
}

/** Turns what was asked for into files with checksums. */
export class Solver {
  readonly #steps: Steps

  constructor(steps: Steps) {
    this.#steps = steps
  }

  /** `path` is absolute. It need not be in the workspace, if an operator named it. */
  read(path: string, isOperators: boolean): Promise<Spec> {
    const readable = isOperators ? [path] : []
    return this.#steps.run({
      name: 'read_spec',
      input: { path },
      output: Spec,
      readable,
      readsProject: true,
      needsTools: true,
    })
  }

  /** If the packages need a Python, it is one that is compatible with `python`. */
  async conda(specs: string[], channels: string[], python?: string): Promise<CondaPackage[]> {
    const needsTools = !this.#steps.conda
    const input = { specs, channels }
    const solved = withLeaves(
      await this.#steps.run({ name: 'solve_conda', input, output: SolvedConda, isOnline: true, needsTools }),
    )
    const found = pythonAmong(solved)
    if (python && found && minorOf(found) !== minorOf(python))
      return this.conda([...specs, `python=${minorOf(python)}`], channels)
    return solved.sort((a, b) => (a.name < b.name ? -1 : 1))
  }

  /** What `python` has already is left out, and kept as it is. */
  pypi(request: PypiRequest, python: Python, hasPackages: boolean): Promise<z.output<typeof SolvedPypi>> {
    const { file = null, exactly = null, workspace = null, requirements } = request
    return this.#steps.run({
      name: 'solve_pypi',
      input: {
        requirements,
        file: file?.path ?? null,
        exactly,
        workspace,
        python: python.executable,
        has_packages: hasPackages,
      },
      output: SolvedPypi,
      readable: [python.prefix, ...(file ? [file.path] : [])],
      readsProject: workspace !== null,
      isOnline: true,
      needsTools: true,
    })
  }
}
