import { Marked } from 'marked'
import temml from 'temml'

const displayed = String.raw`\$\$(?<block>[^]+?)\$\$|\\\[(?<bracketed>[^]+?)\\\]|(?<environment>\\begin\{(?<name>\w+\*?)\}[^]+?\\end\{\k<name>\})`
const parenthesised = String.raw`\\\((?<parenthesised>[^]+?)\\\)`
/** In prose, "$5 or $6" is no formula. */
const inProse = new RegExp(
  String.raw`^(?:${displayed}|${parenthesised}|\$(?!\s)(?<inline>(?:\\.|[^$\\\n])+?)(?<!\s)\$(?!\d))`,
)
const inLatex = new RegExp(
  String.raw`${displayed}|${parenthesised}|\$(?<inline>(?:\\[^]|[^$\\])+)\$|(?<other>[<&])`,
  'g',
)

type Groups = Record<string, string | undefined>

function typeset({ block, bracketed, environment, parenthesised, inline }: Groups): string {
  const display = block ?? bracketed ?? environment
  return temml.renderToString(display ?? parenthesised ?? inline ?? '', { displayMode: display !== undefined })
}

export function latexToHtml(text: string): string {
  return text.replace(inLatex, (whole, ...rest) => {
    const groups: Groups = rest.at(-1)
    return groups.other ? `&#${whole.charCodeAt(0)};` : typeset(groups)
  })
}

const markdown = new Marked({
  extensions: [
    {
      name: 'math',
      level: 'inline',
      start: (source) => /\$|\\[[(]|\\begin\{/.exec(source)?.index,
      tokenizer(source) {
        const found = inProse.exec(source)
        return found ? { type: 'math', raw: found[0], groups: found.groups } : undefined
      },
      renderer: ({ groups }) => typeset(groups),
    },
  ],
})

export function markdownToHtml(text: string): string {
  return markdown.parse(text, { async: false })
}
