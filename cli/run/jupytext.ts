// How jupytext writes a notebook's metadata and magics into a script.
import type { Line } from './percent.ts'

const header = /^(?:#!.*\n)?(?:#.*coding[:=].*\n)?\s*# ---\s*\n(?:#.*\n)*?# jupyter:\s*\n(?:#.*\n)*?# ---/
const cellKey =
  /\s(tags|language|active|magic_args|id|name|colab|jupyter|slideshow|editable|deletable|collapsed|scrolled|pycharm|vscode|papermill|execution)=(["[{]|true|false)/

const magics = [
  /^\s*(# ?)*%{1,3}[a-z]/i,
  /^\s*((# ?)+\s*)?[?!]\s*[a-z.~$\\/{}]/i,
  /^(# ?)*\s*[a-z_][\w$]*\s*=\s*(%{1,3}|!)[a-z]/i,
  /^(# ?)*(cat|cd|cp|mv|rm|rmdir|mkdir|copy|ddir|echo|ls|ldir|ren)($|\s$|\s[^=,])/,
]
const helpRequest = /^\s*(# )*\S*\?\s*$/

const isMagic = (line: string): boolean => magics.some((magic) => magic.test(line)) && !/#\s*noescape/.test(line)

/** Other editors write `# %%` too, and in their files a commented magic is only a comment. */
export function isWrittenByJupytext(script: string, markers: string[]): boolean {
  return header.test(script) || markers.some((marker) => cellKey.test(marker))
}

/** Whether this is the form of the format that leaves magics as they are. */
export function hasBareMagic(script: string, lines: string[]): boolean {
  const settings = header.exec(script)?.[0] ?? ''
  if (/format_name: hydrogen|comment_magics: false/.test(settings)) return true
  return !settings.includes('format_name: percent') && lines.some((line) => !/^\s*#/.test(line) && isMagic(line))
}

/** A cell that is not to run as Python is written as comments, or as one string. */
export function revive(lines: string[]): string[] {
  const quoted = /^r?("""|''')\n([\s\S]*)\n\1$/i.exec(lines.join('\n').trim())?.[2]
  return quoted?.split('\n') ?? lines.map((line) => line.replace(/^# ?/, ''))
}

export function uncommentMagics(lines: Line[]): string[] {
  let isContinued = false
  return lines.map(({ text, bare }) => {
    const isComment = /^\s*#/.test(bare)
    if (!isComment || !(isContinued || isMagic(text) || helpRequest.test(text))) return text
    isContinued = /\\\s*$/.test(text)
    return text.replace(/# ?/, '')
  })
}

interface Metadata {
  tags: string[]
  language: string | undefined
  magicArguments: string
  /** The forms of the notebook in which the cell runs, if not in all. */
  activeIn: string[] | undefined
}

export function metadataOf(marker: string): Metadata {
  const written = (key: string): string | undefined =>
    new RegExp(String.raw`[\s{]"?${key}(?:=|": ?)(\[.*?\]|"(?:\\.|[^"\\])*"|'.*?')`).exec(marker)?.[1]
  const textOf = (key: string): string | undefined =>
    written(key)
      ?.slice(1, -1)
      .replace(/\\(["\\])/g, '$1')
  const tags: string[] = written('tags')?.match(/[\w-]+/g) ?? []
  const active = textOf('active') ?? tags.find((tag) => tag.startsWith('active-'))
  return {
    tags,
    language: textOf('language'),
    magicArguments: textOf('magic_args') ?? '',
    activeIn: active?.split(/[-,.\s]/),
  }
}
