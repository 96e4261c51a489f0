import { ownFunctions, standardFunctions } from '../../../plugins/science/manifest/functions.ts'
import { manifestSchema } from '../../../plugins/science/manifest/json-schema.ts'
import { code, keysOf, meaningOf, table } from './markdown.ts'

export function manifest() {
  const keys = keysOf(JSON.parse(manifestSchema()))
  const under = (prefix: string, wanted: (path: string) => boolean) =>
    table(
      ['Key', 'Required', 'Is'],
      keys
        .filter(({ path }) => path.startsWith(prefix) && wanted(path.slice(prefix.length)))
        .map((key) => [code(key.path.slice(prefix.length)), key.isRequired ? 'Yes' : '', meaningOf(key)]),
    )
  return [
    '# The manifest',
    'The keys of a [`connector.yaml`](../extending.md#add-a-database). `labhost plugin new` puts the same beside it as `connector.schema.json`, for editors.',
    '## The database',
    under('', (path) => !path.startsWith('operations.')),
    '## An operation',
    under('operations.NAME.', (path) => !/^(request\.|steps\.NAME\.(?!value|until))/.test(path)),
    '## A request, or a step',
    under('operations.NAME.request.', () => true),
    '## Functions',
    `Of JMESPath's own, an expression has ${[...standardFunctions].map(code).join(', ')}.`,
    `labhost adds ${Object.keys(ownFunctions).map(code).join(', ')}. None of these fails on a missing value, and patterns are in RE2 syntax.`,
  ]
}
