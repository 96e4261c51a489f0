import { describeFacade, describeMethods, plugins } from '../declarations.ts'
import { code, keysOf, meaningOf, plain } from './markdown.ts'

const introduction = [
  'Every bundled method, as a cell calls it. Over HTTP, MCP and `labhost call`, drop `host.` and give the arguments by name. `labhost methods NAME --json` has the whole schemas, with the range of each argument.',
  "The _effect_ is the most that a method can change: `read` nothing, `store` the host's own records, and `write`, `network` and `execute` what they say. The _default_ holds when no [rule](../policy.md#write-a-rule) matches. _Groups_ are the names under which a [child agent](../models.md#hand-work-to-child-agents) can be given it.",
]

function resultOf(schema) {
  const keys = [...new Map(keysOf(schema).map((key) => [key.path.replace(/^\[\]\./, ''), key]))]
  const top = keys.filter(([path]) => !path.includes('.'))
  const described = keys.filter(([path, key]) => path.split('.').length < 3 && meaningOf(key))
  const returns = `Returns ${schema.type === 'array' ? 'a list, with ' : ''}${top.map(([path]) => code(path)).join(', ')}.`
  return top.length === 0
    ? []
    : [returns, described.map(([path, key]) => `- ${code(path)}: ${meaningOf(key)}`).join('\n')]
}

export async function methods() {
  const [facade, declared] = [await describeFacade(), await describeMethods()]
  // A method that a plugin's Python has covered over is still there by name.
  const signature = (name: string) =>
    code(facade[name] ? `${name}(${facade[name].join(', ')})` : name.replace(/\.(.*)/, '.call("$1", …)'))

  function section({ name, summary, description, flag, effect, groups, default: decision, ...schemas }) {
    const facts = { Effect: effect, Default: decision, Groups: groups.join(', '), Flag: flag }
    const inputs = Object.entries(schemas.input_schema.properties ?? {}).flatMap(([key, field]) => {
      const meaning = meaningOf({ ...field, default: undefined })
      return meaning ? `- ${code(key)}: ${meaning}` : []
    })
    const first = declared.find((each) => JSON.stringify(each.output_schema) === JSON.stringify(schemas.output_schema))
    const result = resultOf(schemas.output_schema)
    return [
      `### ${name}`,
      signature(`host.${name}`),
      plain([summary, description].filter(Boolean).join(' ')),
      Object.entries(facts)
        .flatMap(([fact, value]) => (value ? `${fact}: ${value}.` : []))
        .join(' '),
      inputs.join('\n'),
      ...(first.name !== name && result[1] ? [`Returns what ${code(first.name)} does.`] : result),
    ]
  }

  const sections = plugins.flatMap(({ id, summary }) => {
    const own = declared.filter(({ plugin }) => plugin === id)
    return own.length > 0 ? [`## The ${id} plugin`, summary, ...own.flatMap(section)] : []
  })
  const helpers = Object.keys(facade).filter(
    (name) => !/Error$/.test(name) && !declared.some((method) => `host.${method.name}` === name),
  )
  const onlyInCell = helpers.map((name) => `- ${signature(name)}`).join('\n')
  return ['# Methods', ...introduction, ...sections, '## Only in a cell', onlyInCell]
}
