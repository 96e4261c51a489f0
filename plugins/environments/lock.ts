// What says which packages there are. A crate brings these from a stranger, so no field can hold an option or a path.

import { z } from '#sdk'

const name = z.string().regex(/^\w[\w.+-]{0,199}$/, 'expected the name of a package')
const version = z.string().regex(/^\w[\w.+!*-]{0,199}$/, 'expected a version')
const sha256 = z.string().regex(/^[0-9a-f]{64}$/, 'expected a SHA-256')
const list = <Item extends z.ZodType>(item: Item) => z.array(item).max(5000)

const url = z
  .string()
  .max(2000)
  .regex(
    /^(https?:\/\/[^/@\s]+|file:\/\/)(\/[^\s/]+)*\/\w[\w.+!%-]{0,250}\.(whl|zip|tar\.gz|conda|tar\.bz2)$/,
    'expected the address of a package',
  )
  .refine(
    (text) => URL.canParse(text) && !/%(?!2b|21)/i.test(text.slice(text.lastIndexOf('/'))),
    'expected the address of a package',
  )

export const PackageFile = z.object({ name, version, url, sha256 })
export type PackageFile = z.output<typeof PackageFile>

export const CondaPackage = PackageFile.extend({
  build: version,
  /** No other package depends on it, so on another platform it is one to ask for. */
  is_leaf: z.boolean(),
})
export type CondaPackage = z.output<typeof CondaPackage>

export const PythonPackage = z.object({
  name,
  version,
  /** A `local` one came from a folder, a repository or an address. No index has it, whatever has its name there. */
  source: z.enum(['index', 'conda', 'local']),
  /** Of the file that it was installed from, where that is known. */
  sha256: sha256.nullable(),
  /** Of its installed files' own checksums, as its RECORD lists them. */
  contents_sha256: sha256.nullable(),
})
export type PythonPackage = z.output<typeof PythonPackage>

const pythonVersion = z.string().regex(/^3\.\d{1,3}\.\d{1,3}$/, 'expected a version of Python 3')
const variables = z.record(z.string().regex(/^[A-Za-z_]\w{0,99}$/), z.string().max(10_000))

/** The R that a kernel started, with the packages that it loaded. */
export const RLock = z.object({
  version: z.string().regex(/^\d{1,2}\.\d{1,2}\.\d{1,2}$/, 'expected a version of R'),
  packages: list(z.object({ name, version, source: z.enum(['cran', 'bioconductor', 'local']) })),
})
export type RLock = z.output<typeof RLock>

/** All that a kernel had. */
export const Lock = z.object({
  platform: z.string().regex(/^\w{1,20}-\w{1,20}$/),
  python: pythonVersion,
  packages: list(PythonPackage),
  /** The conda environment that Python itself is from, and the one that the project's `%conda install` made. */
  conda: list(CondaPackage),
  conda_added: list(CondaPackage),
  variables,
  r: RLock.optional(),
})
export type Lock = z.output<typeof Lock>

/** The very files to install. */
export const Plan = Lock.pick({ platform: true, python: true, conda: true, conda_added: true, variables: true }).extend(
  {
    pypi: list(PackageFile),
    /** A wheel that installs conda packages, for a machine that has neither conda nor a network. */
    installer: PackageFile.optional(),
  },
)
export type Plan = z.output<typeof Plan>

/** What was asked for. */
export const Spec = z.object({
  pypi: list(z.string().max(2000)),
  conda: list(z.string().max(500)),
  channels: list(z.string().max(2000)),
  /** A range, as in ">=3.11". */
  python: z.string().max(100).nullable(),
  variables,
  /** A file with more for uv to read, and the checksum of all that it leads to. */
  file: z.object({ path: z.string().max(4096), sha256 }).nullable(),
})
export type Spec = z.output<typeof Spec>

export const platform = `${process.platform}-${process.arch}`

export function filesOf({ conda, conda_added, pypi, installer }: Plan): PackageFile[] {
  return [...conda, ...conda_added, ...pypi, ...(installer ? [installer] : [])]
}

export function filenameOf({ url }: Pick<PackageFile, 'url'>): string {
  return decodeURIComponent(url.slice(url.lastIndexOf('/') + 1))
}

/** A conda package's address is its channel's, then its platform and its file. */
export function channelOf({ url }: Pick<PackageFile, 'url'>): string {
  return url.replace(/(\/[^/]+){2}$/, '')
}

export function isSource(file: PackageFile): boolean {
  return /\.(zip|tar\.gz)$/.test(file.url)
}

export function minorOf(python: string): string {
  return python.split('.').slice(0, 2).join('.')
}

export function pythonAmong(packages: readonly CondaPackage[]): string | undefined {
  return packages.find((each) => each.name === 'python')?.version
}

/** As it is written in the `depends` of others, a package's name ends at a space or a comparison. */
export function withLeaves<Each extends { name: string; depends: string[] }>(
  packages: Each[],
): (Omit<Each, 'depends'> & { is_leaf: boolean })[] {
  const needed = new Set(packages.flatMap(({ depends }) => depends.map((each) => /^[\w.+-]*/.exec(each)?.[0])))
  return packages.map(({ depends: _, ...each }) => ({
    ...each,
    is_leaf: !needed.has((each as { name?: string }).name),
  }))
}
