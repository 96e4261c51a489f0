import { hash } from 'node:crypto'
import type { Admission, modelAdmissions, Subject } from 'labhost/plugins/admission/contract'
import type { workspaceFiles } from 'labhost/plugins/files/contract'
import type { HandledCall, ToolCall, ToolResult } from 'labhost/plugins/mcp/contract'
import { type Folded, operations, type Scored } from 'labhost/plugins/protein/contract'
import { newId } from '#lib/ids'
import { type Call, HostError, messageOf, type PluginContext } from '#sdk'
import { type Attempt, attempts, updateAttempt } from './attempts.ts'
import { type Backend, backendOf, Provenance } from './backend.ts'
import { connectorId, type Options, type ToolName, tools } from './tools.ts'

type Context = PluginContext<Options, { files: typeof workspaceFiles; admissions: typeof modelAdmissions }>
type Request = Awaited<ReturnType<typeof requestOf>>

const maxFastaBytes = 1_000_000

/** Takes one tool call through admission to the backend. Every attempt ends in a record that says how. */
export async function runTool(context: Context, toolCall: HandledCall): Promise<ToolResult> {
  const { db, secrets } = context
  const { session, signal } = toolCall.call
  const request = await requestOf(context, toolCall)
  const { attempt_id, tool, run_mode } = request
  const place = { session_id: session.id, project: session.project }
  db.insert(attempts)
    .values({ ...place, attempt_id, tool, run_mode, status: 'running', started_at: Date.now() })
    .run()
  try {
    const answer = await attempt(context, toolCall.call, request, backendOf(context, tool, toolCall))
    const result = { attempt_id, run_mode, status: 'succeeded', ...answer }
    updateAttempt(db, attempt_id, { status: 'succeeded', ended_at: Date.now() })
    const text = JSON.stringify(result)
    return { is_error: false, text, raw: { content: [{ type: 'text', text }], structuredContent: result } }
  } catch (error) {
    const code = error instanceof HostError ? error.code : 'failed'
    const endings: Record<string, Attempt['status']> = { denied: 'refused', timeout: 'timeout' }
    const status = signal.aborted ? 'cancelled' : (endings[code] ?? 'failed')
    updateAttempt(db, attempt_id, { status, error: secrets.mask(session, messageOf(error)), ended_at: Date.now() })
    throw new HostError(code, `Attempt ${attempt_id}: ${messageOf(error)}`)
  }
}

async function requestOf({ needs: { files } }: Context, { call, tool: name, args }: ToolCall) {
  const tool = name as ToolName
  const { run_mode, checkpoint_sha256, fasta_path, ...input } = tools[tool].input.parse(args)
  if ((input.sequence === undefined) === (fasta_path === undefined)) {
    throw new HostError('invalid_input', 'Give either sequence or fasta_path.')
  }
  let { sequence = '' } = input
  if (fasta_path !== undefined) {
    if (!call.frame.can('read_file')) throw new HostError('denied', 'This child agent may not read files.')
    const { handle, stats } = await files.open(call, fasta_path, { isInput: false })
    if (stats.size > maxFastaBytes) {
      await handle.close()
      throw new HostError('too_large', `"${fasta_path}" is over ${maxFastaBytes} bytes. It should hold one protein.`)
    }
    sequence = await handle.readFile('utf8').finally(() => handle.close())
  }
  const wrapper =
    'cycle' in input
      ? operations.fold.request({ ...input, sequence })
      : operations.score_mutations.request({ ...input, sequence })
  const wanted = checkpoint_sha256?.toLowerCase()
  return { attempt_id: newId('attempt'), tool, run_mode, wanted, gpu: input.gpu, ...wrapper }
}

async function attempt(context: Context, call: Call, request: Request, backend: Backend): Promise<object> {
  const { db, options, needs, secrets } = context
  const { attempt_id, tool, run_mode, wanted, gpu, args, length } = request
  const subjectOf = ({ checkpoint_sha256, wrapper_sha256, versions }: Provenance): Subject => ({
    connector: connectorId,
    operation: tool,
    backend_revision: hash('sha256', JSON.stringify([backend.python, wrapper_sha256, versions])),
    checkpoint_sha256,
    target: `local:${gpu}`,
  })

  const subject = subjectOf(await backend.describe())
  const { checkpoint_sha256 } = subject
  updateAttempt(db, attempt_id, { checkpoint_sha256 })
  if (wanted && wanted !== checkpoint_sha256) {
    throw new HostError('denied', `Checkpoint ${wanted} was asked for, and ${backend.model} is ${checkpoint_sha256}.`)
  }
  const isCanary = run_mode === 'canary'
  let admission: Admission | null = !isCanary && options.requireAdmission ? needs.admissions.require(subject) : null

  const paths: string[] = []
  async function save(name: string, text: string): Promise<void> {
    paths.push((await needs.files.write(call, `${connectorId}/${attempt_id}/${name}`, Buffer.from(text))).path)
  }
  // Written first, so that a workspace which takes no files fails the run before it begins.
  await save('request.json', JSON.stringify({ tool, run_mode, args, subject }))
  let answer: object = {}
  async function run(): Promise<string | null> {
    const result = secrets.mask(call.session, await backend.run(args))
    const ran = subjectOf(Provenance.parse(result.provenance))
    if (JSON.stringify(ran) !== JSON.stringify(subject)) {
      throw new HostError('failed', 'The checkpoint or the backend changed during the run, so its result is discarded.')
    }
    const { files, summary } = separate(result)
    for (const [name, text] of Object.entries(files)) await save(name, text)
    answer = summary
    return ran.checkpoint_sha256
  }
  if (isCanary) admission = await needs.admissions.admit(subject, { attempt_id, run })
  else await run()
  return { ...answer, length, files: paths, admission }
}

/** The bulk of a result goes to files, and the rest into the answer. */
function separate(result: Folded | Scored): { files: Record<string, string>; summary: object } {
  if ('scores_csv' in result) {
    const { scores_csv, summary: _, ...summary } = result
    return { files: { 'scores.csv': scores_csv }, summary }
  }
  const { pdb, plddt_csv, confidence, ...summary } = result
  return {
    files: { 'structure.pdb': pdb, 'plddt.csv': plddt_csv, 'confidence.json': JSON.stringify(confidence) },
    summary,
  }
}
