import { pythonLanguage } from '@codemirror/lang-python'
import { type Language, StreamLanguage } from '@codemirror/language'
import { r } from '@codemirror/legacy-modes/mode/r'

const rLanguage = StreamLanguage.define(r)

export function languageOf(name: string | undefined, code = ''): Language {
  return name === 'r' || /^%%R\b/.test(code) ? rLanguage : pythonLanguage
}
