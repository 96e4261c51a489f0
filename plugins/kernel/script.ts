import { type Notice, z } from '#sdk'

/** Where a cell of a script is from, and how the script was started. */
interface ScriptOrigin {
  file: string
  argv: string[]
  line: number
  /** The file has no cells, so its last expression is not shown. */
  is_whole?: boolean
  is_last?: boolean
  /** The script goes on if this cell fails. */
  may_fail?: boolean
  stdin?: string
  /** Names in the user's environment that the script may read. */
  variables?: string[]
}

/** As a comment in the code, the origin is recorded, masked and replayed with it. */
export function withOrigin(code: string, origin: ScriptOrigin): string {
  return `${code}\n# labhost run ${JSON.stringify(origin, (_, value) => (value === false ? undefined : value))}`
}

const Report = z.union([z.object({ exit_status: z.int() }), z.object({ missing_variables: z.array(z.string()) })])

export function scriptNotice(content: unknown): Notice {
  const report = Report.parse(content)
  if ('exit_status' in report)
    return { kind: 'script_exit', message: `The script exited with status ${report.exit_status}.` }
  return {
    kind: 'variables_withheld',
    message:
      `The script does not get ${report.missing_variables.join(', ')} from your environment. ` +
      'Name what it needs in options.kernel.passEnv.',
  }
}

/** The status with which the script ended itself, if it did. */
export function exitStatusIn(notices: Notice[]): number | undefined {
  const notice = notices.find(({ kind }) => kind === 'script_exit')
  return notice && Number(/\d+/.exec(notice.message))
}
