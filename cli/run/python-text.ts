// Comments are matched too, so that a quote inside one is passed over.
const commentOrString =
  /#[^\n]*|(?<long>"""|''')(?:\\[\s\S]|[^\\])*?\k<long>|(?<short>["'])(?:\\[\s\S]|[^\\\n])*?\k<short>/g

/** Turns every character of a string into a quote, so that nothing in one is taken for a comment or for code. */
export function blankStrings(code: string): string {
  return code.replace(commentOrString, (token) => (token.startsWith('#') ? token : token.replace(/[^\n]/g, '"')))
}

const codingLine = /^(?:[ \t\f]*(?:#.*)?(?:\r\n?|\n))??[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)/

/** Python's names that the web spells otherwise. */
const labels: Record<string, string> = {
  macroman: 'macintosh',
  cp932: 'shift_jis',
  cp936: 'gbk',
  cp949: 'euc-kr',
  cp950: 'big5',
  eucjp: 'euc-jp',
  euckr: 'euc-kr',
  koi8r: 'koi8-r',
  koi8u: 'koi8-u',
  shiftjis: 'shift_jis',
  latin9: 'iso-8859-15',
}

/** The encoding that a script declares in its first two lines. */
export function declaredEncoding(script: Buffer): string | undefined {
  return codingLine.exec(script.toString('latin1', 0, 4096))?.[1]
}

export function decode(bytes: Buffer, encoding: string): string {
  const name = encoding
    .toLowerCase()
    .replace(/[-_]/g, '')
    .replace(/^utf8.*/, 'utf8')
  // To the web, Latin-1 means Windows-1252.
  if (/^(latin1?|l1|iso88591)$/.test(name)) return bytes.toString('latin1')
  const decoder = new TextDecoder(labels[name] ?? name.replace(/^windows/, 'cp'), { fatal: true })
  // Unless it streams, some versions of Node read Windows-1252 as Latin-1.
  return decoder.decode(bytes, { stream: true }) + decoder.decode()
}
