import { Command } from 'commander'
import { version } from '#sdk/version'
import { collect } from './arguments.ts'
import { approvals } from './commands/approvals.ts'
import { ask } from './commands/ask.ts'
import { audit } from './commands/audit.ts'
import { backup } from './commands/backup.ts'
import { call } from './commands/call.ts'
import { canary } from './commands/canary.ts'
import { connect } from './commands/connect.ts'
import { webConsole } from './commands/console.ts'
import { doctor } from './commands/doctor.ts'
import { exportCommand } from './commands/export.ts'
import { gc } from './commands/gc.ts'
import { kernel, kernelspec } from './commands/kernelspec.ts'
import { mcp } from './commands/mcp.ts'
import { methods } from './commands/methods.ts'
import { plugin } from './commands/plugin.ts'
import { plugins } from './commands/plugins.ts'
import { replay } from './commands/replay.ts'
import { run } from './commands/run.ts'
import { serve } from './commands/serve.ts'
import { sessions } from './commands/sessions.ts'
import { token } from './commands/token.ts'
import { init, trust } from './commands/trust.ts'
import { unlock } from './commands/unlock.ts'
import { why } from './commands/why.ts'

/** In the order that --help lists them. */
const commands = [
  serve,
  webConsole,
  mcp,
  connect,
  kernelspec,
  kernel,
  run,
  ask,
  call,
  why,
  exportCommand,
  replay,
  init,
  trust,
  doctor,
  approvals,
  audit,
  token,
  canary,
  plugin,
  plugins,
  methods,
  sessions,
  gc,
  backup,
  unlock,
]

export function createProgram(): Command {
  const program = new Command('labhost')
    .description('A persistent IPython kernel whose cells call governed host.* methods.')
    .version(version)
    .option('--config <file>', 'the config to load (LABHOST_CONFIG)')
    .option('--data-dir <folder>', 'where the store and the tokens are kept (LABHOST_DATA_DIR)')
    .option('--workspace <folder>', 'where cells run (LABHOST_WORKSPACE)')
    .option('--flag <name>', 'turn a flag on; may be repeated (LABHOST_FLAGS)', collect)
    .option('--mount <path[:rw]>', 'open data outside the workspace; may be repeated (LABHOST_MOUNTS)', collect)
    .option(
      '--env <name|file>',
      "run cells in one of the project's environments, or build one from a file (LABHOST_ENV)",
    )
    .option('--mcp-config <file>', 'a JSON file of MCP servers for cells to call (LABHOST_MCP_CONFIG)')
    .option('--url <url>', 'be a client of the host that serves there (LABHOST_URL)')
    .configureHelp({ showGlobalOptions: true })
    .exitOverride()
  for (const addTo of commands) addTo(program)
  return program
}
