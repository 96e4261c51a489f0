import { existsSync, readFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { z } from 'labhost'
import { expect, test } from 'vitest'
import { createProgram } from '../cli/program.ts'
import { ConfigSchema } from '../core/config/schema.ts'
import { sectionOf } from '../core/plugins/declaration.ts'
import { checkout, plugins } from './support/declarations.ts'
import { type Page, problemsIn, readPage, writtenPages } from './support/manual.ts'
import { variables } from './support/surface/current.ts'

const allIn = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map(([, found]) => found)

function brokenLinks({ path, prose }: Pick<Page, 'path' | 'prose'>) {
  const anchorOf = (heading: string) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-')
  return allIn(prose.replace(/`[^`\n]+`/g, ''), /\]\((?!https?:)([^)]+)\)/g).filter((link) => {
    const [file, anchor] = link.split('#')
    const target = file ? join(dirname(path), file) : path
    if (!existsSync(join(checkout, target))) return true
    return (
      anchor &&
      !allIn(readPage(target).prose, /^#+ (.*)/gm)
        .map(anchorOf)
        .includes(anchor)
    )
  })
}

test('every link leads to a file and a heading', () => {
  expect(problemsIn(brokenLinks)).toEqual([])
  const prose = '[a](concepts.md#the-config) [b](concepts.md#walk) [c](none.md)'
  expect(brokenLinks({ path: 'docs/agents.md', prose })).toEqual(['concepts.md#walk', 'none.md'])
})

const program = createProgram()

/** The words that labhost would not know, in the arguments of one of its commands. */
function unknownWords(line: string) {
  const words =
    line
      .replace(/'[^']*'|"[^"]*"/g, 'TEXT')
      .split(/ [#|>&]/)[0]
      .match(/[^\s[\])]+/g) ?? []
  const chain = [program]
  return words.filter((word, index) => {
    const implied = chain.at(-1).commands.filter((command) => command.name() === chain.at(-1)._defaultCommandName)
    const options = [...chain, ...implied].flatMap((command) => command.options)
    if (word.startsWith('--')) return word !== '--help' && !options.some(({ long }) => long === word)
    if (options.some(({ long, required }) => required && long === words[index - 1])) return false
    const { commands } = chain.at(-1)
    const named = commands.find((command) => command.name() === word)
    if (named) chain.push(named)
    return !named && commands.length > 0 && /^[a-z]/.test(word)
  })
}

test('every command and flag exists', () => {
  const names = program.commands.map((command) => command.name()).join('|')
  const command = RegExp(`(?:^|npx |[(] ?)labhost ([a-z-].*)|^npm start (?:-s )?-- (.*)|^((?:${names}) .*--.*)`)
  const linesOf = ({ spans, blocks }: Page) => [...spans, ...blocks('sh').flatMap((block) => block.split('\n'))]
  const argumentsIn = (line: string) =>
    command.exec(line.replace(/^\w+ mcp add .*?(-- |$)/, '').replace(/(?<=run \S+) \[?-- .*/, ''))?.findLast(Boolean) ??
    []
  expect(problemsIn((page) => linesOf(page).flatMap(argumentsIn).flatMap(unknownWords))).toEqual([])
  const wrong = ['labhost token create --user a --admin', 'npx labhost walk', 'run FILE [--port N]']
  expect(wrong.flatMap(argumentsIn).flatMap(unknownWords)).toEqual(['--admin', 'walk', '--port'])
})

test('every variable and npm script exists', () => {
  const { scripts } = JSON.parse(readFileSync(join(checkout, 'package.json'), 'utf8'))
  const known = [...variables(), ...Object.keys(scripts)]
  const named = ({ text }: Page) => [
    ...allIn(text, /\b(LABHOST_(?!TEST_|CORPUS)\w+)/g),
    ...allIn(text, /npm run ([\w:]+)/g),
  ]
  expect(problemsIn((page) => named(page).filter((name) => !known.includes(name)))).toEqual([])
})

/** The settings under `limits` and under each plugin's options, with their defaults. */
const settings = new Map<string, unknown>(
  [
    ['limits', ConfigSchema.shape.limits],
    ...plugins.map((plugin) => [`options.${sectionOf(plugin)}`, plugin.options]),
  ].flatMap(([prefix, schema = z.object({})]) =>
    Object.entries(z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' }).properties).map(([key, field]) => [
      `${prefix}.${key}`,
      field.default,
    ]),
  ),
)
const dotted = (setting: string) => setting.replace(/\['(.*)'\]/, '.$1')

test('every setting exists', () => {
  const isKnown = (name: string) => [...settings.keys()].some((setting) => `${setting}.`.startsWith(`${name}.`))
  const named = ({ spans }: Page) => spans.map(dotted).filter((span) => /^(options|limits)(\.[\w-]+)+$/.test(span))
  expect(problemsIn((page) => named(page).filter((name) => !isKnown(name)))).toEqual([])
})

test('the manual has at most 14 written pages and 18,000 words', () => {
  expect(writtenPages.length).toBeLessThanOrEqual(14)
  expect(writtenPages.flatMap(({ text }) => text.match(/\S*\w\S*/g)).length).toBeLessThanOrEqual(18_000)
})
