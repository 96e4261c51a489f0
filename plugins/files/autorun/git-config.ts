// Git rewrites its config in everyday work, and the same file can name programs for it to run.

export interface Setting {
  /** Such as `remote.origin.url`. Empty for a line that is not plainly one setting, whose text is then the value. */
  name: string
  value: string
}

const sectionLine = /^\[([\w.-]+)(?: "([^"\\]*)")?\]$/
const settingLine = /^([a-z][\w-]*)[ \t]*(?:=[ \t]*(.*))?$/i

/** Only what `git config` itself writes is understood, so that no line can mean one thing here and another to Git. */
export function settingsIn(text: string): Setting[] {
  let section = ''
  let isContinued = false
  return text.split('\n').flatMap((untrimmed) => {
    const line = untrimmed.replace(/^[ \t]+|\r$/g, '')
    const isPlain = !isContinued && !line.endsWith('\\')
    isContinued = line.endsWith('\\')
    if (isPlain && /^([#;]|$)/.test(line)) return []
    const [, heading, subsection] = (isPlain && sectionLine.exec(line)) || []
    if (heading) {
      section = subsection === undefined ? heading.toLowerCase() : `${heading.toLowerCase()}.${subsection}`
      return []
    }
    const [, key, value = ''] = (isPlain && settingLine.exec(line)) || []
    if (key) return { name: `${section}.${key.toLowerCase()}`, value: value.trimEnd() }
    const unclear = { name: '', value: `[${section}] ${line}` }
    // It may have begun a section, so what follows belongs to none that is known to be harmless.
    if (line.includes('[')) section = `?${line}`
    return unclear
  })
}

const harmlessKeys = [
  'core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks)',
  'core\\.(autocrlf|eol|safecrlf|quotepath|sparsecheckout(cone)?|sharedrepository|compression|longpaths)',
  'extensions\\.(objectformat|refstorage|worktreeconfig|relativeworktrees)',
  '(user|author|committer)\\.(name|email|useconfigonly)',
  'remote\\..+\\.(fetch|push|mirror|tagopt|prune|promisor|partialclonefilter)',
  'branch\\..+\\.(merge|rebase|description|vscode-merge-base)',
  'submodule(\\..+)?\\.(active|branch)',
  'init\\.defaultbranch|pull\\.(rebase|ff)|push\\.(default|autosetupremote)|fetch\\.prune|merge\\.(ff|conflictstyle)',
  '(commit|tag)\\.gpgsign|gc\\.auto|http\\.(postbuffer|version)|index\\.sparse|(advice|color)\\..+',
  'lfs\\.(repositoryformatversion|.+\\.(access|locksverify))',
]
const harmless = new RegExp(`^(${harmlessKeys.join('|')})$`)
const namesRemote = /^((remote|submodule)\..+\.(push)?url|branch\..+\.(push)?remote)$/
/** `ext::COMMAND` runs a command, and a leading dash would be an option to ssh. */
const plainAddress = /^(?!.*::)[\w./~][^"\\]*$/

/** Whether Git runs nothing because of it. Whatever is not known to be harmless is not. */
export function isHarmless({ name, value }: Setting): boolean {
  return harmless.test(name) || (namesRemote.test(name) && plainAddress.test(value))
}
