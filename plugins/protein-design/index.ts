import { Admission, modelAdmissions } from 'labhost/plugins/admission/contract'
import { workspaceFiles } from 'labhost/plugins/files/contract'
import { type McpConnector, mcpConnectors, type ToolHandler } from 'labhost/plugins/mcp/contract'
import { contribute, defineMethod, definePlugin, defineService, z } from '#sdk'
import { Attempt, masks, migrations, newestAttempts, recover } from './attempts.ts'
import { connectorId, maxBackendSeconds, Options, pythonVariable, tools } from './tools.ts'

const status = defineMethod({
  name: 'protein_design.status',
  summary: "What the protein-design server is admitted to run, and the project's latest attempts.",
  example: 'host.protein_design.status()["attempts"][0]',
  input: z.strictObject({ limit: z.int().min(0).max(1000).default(20) }),
  output: z.object({ admissions: z.array(Admission), attempts: z.array(Attempt) }),
  policy: { effect: 'read', default: 'allow', group: 'mcp', taped: true },
  quiet: true,
})

const runner = defineService<ToolHandler>('protein-design.runner')

const connector: McpConnector = {
  server: {
    name: 'Protein design',
    description: 'ESM-2 mutation scoring and ESMFold, on this machine. Run a canary before a formal run.',
    requires: [`\${${pythonVariable}}`],
    // The backend runs twice, and its own limit always comes first, so that an overrun is explained there.
    timeoutSeconds: 2 * maxBackendSeconds + 300,
    tools: Object.entries(tools).map(([name, { description, input }]) => ({
      name,
      description,
      inputSchema: z.toJSONSchema(input, { io: 'input' }),
    })),
  },
  handler: runner,
}

export default definePlugin({
  id: 'protein-design',
  apiVersion: 1,
  summary: 'An MCP server that runs ESM-2 and ESMFold on this machine, behind admission.',
  options: Options,
  methods: { status },
  needs: { files: workspaceFiles, admissions: modelAdmissions },
  provides: { runner },
  contributes: [contribute(mcpConnectors, { id: connectorId, value: connector })],
  migrations,
  recover,
  masks,

  async activate(context) {
    const { runTool } = await import('./runner.ts')
    return {
      runner: runTool.bind(null, context),
      status({ limit }, { session }) {
        const admissions = context.needs.admissions.list(connectorId)
        return { admissions, attempts: newestAttempts(context.db, session, limit) }
      },
    }
  },
})
