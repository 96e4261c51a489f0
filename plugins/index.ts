import accelerators from './accelerators/index.ts'
import admission from './admission/index.ts'
import bash from './bash/index.ts'
import completion from './completion/index.ts'
import credentials from './credentials/index.ts'
import data from './data/index.ts'
import delegation from './delegation/index.ts'
import endpoints from './endpoints/index.ts'
import files from './files/index.ts'
import llm from './llm/index.ts'
import mcp from './mcp/index.ts'
import mounts from './mounts/index.ts'
import progress from './progress/index.ts'
import proteinDesign from './protein-design/index.ts'
import record from './record/index.ts'
import remoteCompute from './remote-compute/index.ts'
import science from './science/index.ts'
import session from './session/index.ts'
import skills from './skills/index.ts'
import web from './web/index.ts'

export {
  accelerators,
  admission,
  bash,
  completion,
  credentials,
  data,
  delegation,
  endpoints,
  files,
  llm,
  mcp,
  mounts,
  progress,
  proteinDesign,
  record,
  remoteCompute,
  science,
  session,
  skills,
  web,
}

/** The plugins that a host loads when its config lists none. */
export const bundled = [
  files,
  mounts,
  bash,
  credentials,
  web,
  science,
  data,
  completion,
  progress,
  session,
  mcp,
  skills,
  llm,
  delegation,
  accelerators,
  remoteCompute,
  endpoints,
  admission,
  proteinDesign,
  record,
] as const

export default bundled
