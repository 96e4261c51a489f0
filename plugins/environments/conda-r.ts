import { some } from '#lib/wording'
import { messageOf } from '#sdk'
import type { Builder } from './builder.ts'
import { type CondaPackage, channelOf, type Lock, minorOf, type RLock } from './lock.ts'

type RPackage = RLock['packages'][number]

function condaName({ name, source }: RPackage): string {
  return `${source === 'bioconductor' ? 'bioconductor' : 'r'}-${name.toLowerCase()}`
}

/** conda has no dash in a version. */
const condaVersion = ({ version }: RPackage): string => version.replaceAll('-', '_')

/** Adds to conda packages what a lock's R had from elsewhere, as nearly as conda has it. It tells `gaps` of the rest. */
export async function withR(
  builder: Builder,
  lock: Lock,
  added: CondaPackage[],
  gaps: string[],
): Promise<CondaPackage[]> {
  if (!lock.r) return added
  const { version, packages } = lock.r
  const had = added.length > 0 ? added : lock.conda
  const isIn = (all: CondaPackage[], name: string): boolean => all.some((each) => each.name === name)
  const lacking = packages.filter((each) => !isIn(had, condaName(each)) && !isIn(had, `r-${each.name.toLowerCase()}`))
  if (isIn(had, 'r-base') && lacking.every(({ source }) => source === 'local')) return leftOut(added)

  const kept = had.filter(({ is_leaf }) => is_leaf).map((each) => `${each.name}==${each.version}`)
  const [known, fromCran] = [lacking.filter(({ source }) => source !== 'local'), lacking.filter(isFromCran)]
  const exactly = (each: RPackage): string => `${condaName(each)}==${condaVersion(each)}`
  const attempts = [
    ...[known, ...(fromCran.length < known.length ? [fromCran] : [])].flatMap((wanted) => [
      [`r-base=${minorOf(version)}`, ...wanted.map(exactly)],
      [`r-base=${minorOf(version)}`, ...wanted.map(condaName)],
    ]),
    ['r-base', ...fromCran.map(condaName)],
  ]
  let failure: unknown
  for (const specs of attempts) {
    const bioconda = specs.some((spec) => spec.startsWith('bioconductor-')) ? ['bioconda'] : []
    try {
      const channels = [...new Set([...had.map(channelOf), ...bioconda])]
      return leftOut(await builder.solver.conda([...kept, 'r-irkernel', ...specs], channels, lock.python))
    } catch (error) {
      failure = error
    }
  }
  gaps.push(`R ${version} is left out. ${messageOf(failure)}`)
  return added

  function leftOut(solved: CondaPackage[]): CondaPackage[] {
    const names = lacking.flatMap((each) => (isIn(solved, condaName(each)) ? [] : each.name))
    if (names.length > 0)
      gaps.push(`No channel that was asked has these R packages, so they are left out: ${some(names)}.`)
    return solved
  }
}

function isFromCran({ source }: RPackage): boolean {
  return source === 'cran'
}
