// arXiv joins bare words by OR, reads any `word:` as a field, and groups a chain of operators from the right.
// People mean none of these, so a query is parsed, and sent with every field, operator and parenthesis.

const fields = 'ti|au|abs|co|jr|cat|rn|id|all|submittedDate|lastUpdatedDate'
const queryToken = new RegExp(String.raw`(?:(${fields}):\s*)?(\(|"[^"]*"|\[[^[\]]* TO [^[\]]*\]|[^\s()"]+)|\)`, 'g')

/** Terms that must all hold. */
interface Clause {
  wanted: string[]
  unwanted: string[]
}

/** A search for what meets all of these queries. In each, AND and NOT bind more tightly than OR. */
export function toSearchQuery(queries: string[]): string {
  const parsed = queries.map((query) => {
    const tokens = [...query.matchAll(queryToken)].reverse()
    let read = readGroup(tokens, 'all')
    // A closing parenthesis that opens nowhere ends a group that began with the query.
    while (tokens.length > 0) read = chain('AND', [read, readGroup(tokens, 'all')])
    return read || `all:"${query.replaceAll('"', ' ')}"`
  })
  return chain('AND', parsed).replace(/^\((.*)\)$/s, '$1')
}

/** Takes tokens from the end of the list, up to the parenthesis that closes the group. */
function readGroup(tokens: RegExpExecArray[], groupField: string): string {
  let clause: Clause = { wanted: [], unwanted: [] }
  const clauses = [clause]
  let isNegated = false
  for (let next = tokens.pop(); next && next[0] !== ')'; next = tokens.pop()) {
    const [token, field = groupField, value = ''] = next
    if (token === 'NOT' || token === 'ANDNOT') isNegated = true
    else if (token === 'OR') {
      clause = { wanted: [], unwanted: [] }
      clauses.push(clause)
    } else if (token !== 'AND') {
      const operand = value === '(' ? readGroup(tokens, field) : toTerm(field, value)
      if (!operand) continue
      clause[isNegated ? 'unwanted' : 'wanted'].push(operand)
      isNegated = false
    }
  }
  return chain('OR', clauses.map(writeClause))
}

function writeClause({ wanted, unwanted }: Clause): string {
  if (wanted.length === 0 && unwanted.length > 0) return `(ANDNOT ${chain('OR', unwanted)})`
  return chain('ANDNOT', [chain('AND', wanted), ...unwanted])
}

function chain(operator: string, operands: string[]): string {
  return operands.filter(Boolean).reduce((left, right) => (left ? `(${left} ${operator} ${right})` : right), '')
}

/** Empty for mere punctuation. */
function toTerm(field: string, value: string): string {
  if (!/[\p{L}\p{N}]/u.test(value)) return ''
  if (/^"|^\[.* TO /.test(value)) return `${field}:${value}`
  const word = value.replace(/[:,;?!.]{1,5}$/, '')
  return `${field}:${/^[\p{L}\p{N}_.*-]+$/u.test(word) ? word : `"${word}"`}`
}
