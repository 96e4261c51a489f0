import type { Environment } from '#sdk'
import { indexVariables } from './network/reach.ts'
import type { Options } from './options.ts'

/** What numerical code and GPUs need of the machine that they run on. */
const ofMachine = [
  'PATH|HOME|USER|LOGNAME|SHELL|TMPDIR|TZ|LANG|LANGUAGE|LC_\\w+',
  'PYTHONPATH|PYTHONHASHSEED|LD_LIBRARY_PATH|DYLD_LIBRARY_PATH',
  '\\w+_NUM_THREADS|OPENBLAS_(CORETYPE|L2_SIZE)|CUDA_(HOME|PATH)|(CUDA|NVIDIA|ROCR|HIP)_VISIBLE_DEVICES',
]
const ofNetwork = [
  'SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE|GIT_SSL_CAINFO|(HTTPS?|NO)_PROXY|(https?|no)_proxy',
  'PIP_(INDEX_URL|EXTRA_INDEX_URL|FIND_LINKS|NO_INDEX|CERT|TRUSTED_HOST|DEFAULT_TIMEOUT)',
]

/** A name that is not here never reaches a cell. */
const usual = new RegExp(`^(${[...ofMachine, ...ofNetwork].join('|')})$`)

/** The pattern of those that a kernel on a target takes from the login there. */
export const inheritedRemotely = `^(${ofMachine.join('|')}|R_LIBS\\w*|SLURM_(JOB_ID|CPUS_\\w+|MEM_PER_\\w+))$`

const holdsPassword = /:\/\/[^\s/]*@/

/** ipykernel loads a debugger, whose warning about frozen modules would land in the first cell. */
export const quietDebugger = { PYDEVD_DISABLE_FILE_VALIDATION: '1' }

export function kernelEnvironment(host: Environment, { env, passEnv }: Pick<Options, 'env' | 'passEnv'>): Environment {
  const passed = Object.entries(host).filter(
    ([name, value = '']) =>
      passEnv.includes(name) || ((usual.test(name) || indexVariables.test(name)) && !holdsPassword.test(value)),
  )
  return { ...quietDebugger, ...Object.fromEntries(passed), ...env }
}
