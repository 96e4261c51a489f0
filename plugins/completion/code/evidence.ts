import { type Call, HostError, messageOf } from '#sdk'
import type { CheckedFile, CodeEvidence } from '../contract.ts'
import type { Request } from '../methods.ts'
import type { Context } from '../needs.ts'
import { latestSubmission } from '../submissions.ts'
import { checkEntryPoint, checkSourceFile, readCode } from './files.ts'
import { checkTest } from './tests.ts'

const required = ['source_files', 'entry_points', 'architecture_summary', 'test_evidence'] as const

interface Checked {
  problems: string[]
  evidence: CodeEvidence | null
}

/** Unlike the check of claims, this one fails closed: what cannot be looked at is refused. */
export async function checkCode(request: Request, call: Call, context: Context): Promise<Checked> {
  const { mode } = call.session
  // The mode is that of the session's own task. A child's is whatever its parent asked for.
  if (mode === 'analysis_run' || call.frame.depth > 0) return { problems: [], evidence: null }
  const refuse = (problem: string): Checked => ({ problems: [problem], evidence: null })

  const { source_files = [], entry_points = [], test_evidence = [] } = request
  const architecture_summary = request.architecture_summary?.trim() ?? ''
  const given = { source_files, entry_points, architecture_summary, test_evidence }
  const missing = required.filter((name) => given[name].length === 0)
  if (missing.length > 0) return refuse(`The task mode ${mode} requires ${missing.join(', ')}, and none may be empty.`)

  const { files, artifacts, bash, kernels, history } = context.needs
  if (!files || !artifacts || !bash) {
    const absent = Object.entries({ files, data: artifacts, bash }).flatMap(([id, service]) => (service ? [] : [id]))
    return refuse(`Code cannot be verified until an operator loads these plugins: ${absent.join(', ')}.`)
  }

  const problems: string[] = []
  async function checkEach<Item, Result>(
    name: string,
    items: Item[],
    check: (item: Item) => Promise<Result>,
  ): Promise<Result[]> {
    const results: Result[] = []
    for (const [index, item] of items.entries()) {
      call.signal.throwIfAborted()
      try {
        results.push(await check(item))
      } catch (error) {
        problems.push(
          `${name}[${index}]: ${error instanceof HostError ? '' : 'It could not be checked: '}${messageOf(error)}`,
        )
      }
    }
    return results
  }

  const scope = { call, files, artifacts, bash, kernels, maxBytes: context.options.sourceFileBytes }
  const since = {
    submittedAt: latestSubmission(context.db, call)?.submitted_at ?? 0,
    branchedAt: history?.branchedAt(call.session) ?? 0,
  }
  const sources = await checkEach('source_files', source_files, (file) => checkSourceFile(file, scope))
  const entries = await checkEach('entry_points', entry_points, (path) => checkEntryPoint(path, scope))
  const tests = await checkEach('test_evidence', test_evidence, (test) => checkTest(test, { ...scope, ...since }))

  const testedAt = Math.max(...tests.map(({ ended_at }) => ended_at))
  const changed = [...sources, ...entries].filter(({ changed_at }) => changed_at > testedAt)
  const withHash = ({ path, sha256 }: CheckedFile): CheckedFile => ({ path, sha256 })
  return {
    problems,
    evidence: {
      source_files: sources.map(withHash),
      entry_points: entries.map(withHash),
      architecture_summary,
      tests: tests.map(({ ended_at, ...test }) => test),
      changed_since_tests: [...new Set(changed.map(({ path }) => path))],
    },
  }
}

/** Why the evidence no longer holds, or null if every file has the bytes that were checked. */
export async function recheckFiles(
  evidence: CodeEvidence,
  call: Call,
  { needs, options }: Context,
): Promise<string | null> {
  const { files } = needs
  const changed = new Set<string>()
  for (const { path, sha256 } of [...evidence.source_files, ...evidence.entry_points]) {
    const now = files && (await readCode(path, { call, files, maxBytes: options.sourceFileBytes }).catch(() => null))
    if (now?.sha256 !== sha256) changed.add(`"${path}"`)
  }
  if (changed.size === 0) return null
  return `By the end of the cell, these had changed or could not be read: ${[...changed].join(', ')}.`
}
