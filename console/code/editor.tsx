import { acceptCompletion, autocompletion, type CompletionSource, startCompletion } from '@codemirror/autocomplete'
import { defaultKeymap, history, historyKeymap } from '@codemirror/commands'
import { indentUnit, syntaxHighlighting } from '@codemirror/language'
import { Compartment } from '@codemirror/state'
import { EditorView, keymap, placeholder } from '@codemirror/view'
import { classHighlighter } from '@lezer/highlight'
import type { RefObject, VNode } from 'preact'
import { useLayoutEffect, useRef } from 'preact/hooks'
import { languageOf } from './languages.ts'

interface Props {
  view: RefObject<EditorView | null>
  code: string
  language: string
  complete: CompletionSource
  onEdit(code: string): void
  onRun(): void
}

const syntax = new Compartment()

export function Editor(props: Props): VNode {
  const { view, code, language } = props
  const latest = useRef(props)
  latest.current = props
  const parent = useRef<HTMLDivElement>(null)

  useLayoutEffect(() => {
    const run = (): boolean => {
      latest.current.onRun()
      return true
    }
    const editor = new EditorView({
      parent: parent.current ?? undefined,
      doc: code,
      extensions: [
        keymap.of([
          ...['Shift-Enter', 'Mod-Enter'].map((key) => ({ key, run })),
          { key: 'Tab', run: completeWord },
          ...defaultKeymap,
          ...historyKeymap,
        ]),
        history(),
        syntax.of([]),
        indentUnit.of('    '),
        syntaxHighlighting(classHighlighter),
        autocompletion({ override: [(context) => latest.current.complete(context)], icons: false }),
        placeholder('Code to run in this session'),
        EditorView.lineWrapping,
        EditorView.contentAttributes.of({ 'aria-label': 'Code' }),
        EditorView.updateListener.of(({ docChanged, state }) => {
          if (docChanged) latest.current.onEdit(state.doc.toString())
        }),
      ],
    })
    view.current = editor
    return () => editor.destroy()
  }, [])

  const grammar = languageOf(language, code)
  useLayoutEffect(() => view.current?.dispatch({ effects: syntax.reconfigure(grammar) }), [grammar])
  return <div ref={parent} />
}

/** Anywhere but after a word, Tab moves the focus on. Escape and then Tab always does. */
function completeWord(editor: EditorView): boolean {
  const { head } = editor.state.selection.main
  const isAfterWord = /[\w.$]/.test(editor.state.sliceDoc(Math.max(0, head - 1), head))
  return acceptCompletion(editor) || (isAfterWord && startCompletion(editor))
}
