import { createInterface } from 'node:readline/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Answer, Approval, Connection } from '#sdk'
import { describeApproval } from '#sdk/describe-approval'
import { messageOf } from '#sdk/errors'
import { tell } from './print.ts'

const pollMs = 150

const choices: { key: string; label: string; answer: Answer }[] = [
  { key: 'y', label: '[y]es, once', answer: { decision: 'allow', scope: 'once' } },
  { key: 's', label: 'for this [s]ession', answer: { decision: 'allow', scope: 'session' } },
  { key: 'p', label: 'for this [p]roject', answer: { decision: 'allow', scope: 'project' } },
]

export function isOnTerminal(): boolean {
  return process.stdin.isTTY === true && process.stderr.isTTY === true
}

/** Runs `work`, and meanwhile prompts for the session's approvals, or says how a remote host's are answered. */
export async function withApprovals<Result>(
  connection: Connection,
  { sessionId, isRemote }: { sessionId: string; isRemote: boolean },
  work: () => Promise<Result>,
): Promise<Result> {
  if (!isRemote && !isOnTerminal()) return work()
  const pending = async (): Promise<Approval[]> =>
    (await connection.listApprovals()).filter(({ session_id }) => session_id === sessionId)
  const seen = new Set((await pending()).map(({ id }) => id))
  const ended = new AbortController()

  async function watch(): Promise<void> {
    for (;;) {
      await sleep(pollMs, undefined, { signal: ended.signal })
      const approval = (await pending()).find(({ id }) => !seen.has(id))
      if (!approval) continue
      seen.add(approval.id)
      tell(describeApproval(approval))
      if (isRemote) tell(`Waiting. An operator answers with: labhost approvals allow ${approval.id}`)
      else
        await connection
          .answerApproval(approval.id, await prompt(approval, ended.signal))
          .catch((error) => tell(messageOf(error)))
    }
  }

  watch().catch((error) => ended.signal.aborted || tell(`Cannot follow approvals: ${messageOf(error)}`))
  return work().finally(() => ended.abort())
}

async function prompt(approval: Approval, signal: AbortSignal): Promise<Answer> {
  const typed = await askOnTerminal(questionFor(approval), signal)
  signal.throwIfAborted()
  return answerTo(approval, typed)
}

export function questionFor(approval: Approval): string {
  const labels = choicesFor(approval).map(({ label }) => label)
  return `Allow it? ${labels.join('; ')}; [N]o: `
}

/** Anything that is not one of the choices denies. */
export function answerTo(approval: Approval, typed: string): Answer {
  const word = typed.trim().toLowerCase().replace(/^yes$/, 'y')
  const chosen = choicesFor(approval).find(({ key, answer }) => [key, answer.scope].includes(word))
  return chosen?.answer ?? { decision: 'deny' }
}

function choicesFor({ scopes }: Approval): typeof choices {
  return choices.filter(({ answer }) => scopes.includes(answer.scope ?? 'once'))
}

export async function confirm(question: string, signal?: AbortSignal): Promise<boolean> {
  return ['y', 'yes'].includes(await askOnTerminal(`${question} [y/N]: `, signal))
}

/** What was typed, trimmed and in lower case. It is empty if the input ends, or the signal aborts. */
async function askOnTerminal(question: string, signal?: AbortSignal): Promise<string> {
  process.stderr.write(question)
  // The terminal stays in its usual mode, so Ctrl-C still reaches the command.
  const lines = createInterface({ input: process.stdin, terminal: false, signal })
  const { value: typed = '' } = await lines[Symbol.asyncIterator]().next()
  lines.close()
  return typed.trim().toLowerCase()
}
