import { defineMethod, z } from '#sdk'

const withoutNul = z.string().refine((text) => !text.includes('\0'), 'it holds a NUL character')
const path = withoutNul.min(1).max(4096).describe('Relative to the workspace, or absolute.')
const globPattern = withoutNul.min(1).max(500)
/** UTF-8 cannot hold half of a surrogate pair, and would silently store another character. */
const text = z.string().refine((given) => !/\p{Surrogate}/u.test(given), 'it holds a lone surrogate')

const skipReasons = ['hard_link', 'link', 'binary', 'special', 'unreadable', 'sensitive', 'hidden'] as const
const counters = {
  count: z.int().describe('How many are returned: the first, by name.'),
  total_count: z.int().describe('How many were found.'),
  dropped: z.int(),
  truncated: z.boolean().describe('This is not all: some were dropped, or the scan was cut short.'),
  scan_truncated: z.boolean().describe('The scan did not look everywhere, so there may be more than total_count.'),
  scan_note: z.string().optional().describe('Why it did not.'),
  skipped: z.int().optional().describe('How many paths were passed over, if any. A folder counts as one.'),
  skipped_by_reason: z.partialRecord(z.enum(skipReasons), z.int()).optional(),
}

const reads = { effect: 'read', default: 'allow', guarded: true, group: ['read_file', 'files'] } as const
const writes = { effect: 'write', default: 'allow', guarded: true, group: ['write_file', 'files'] } as const
const target = (input: { path?: string }): string => input.path ?? '.'

export const methods = {
  readFile: defineMethod({
    name: 'read_file',
    summary: 'Read lines from a text file.',
    description: 'Lines end in \\n however they were saved. A file that is not UTF-8 text gives binary and size_bytes.',
    example: 'host.read_file("results/summary.csv", limit=20)["content"]',
    input: z.strictObject({
      path,
      offset: z.int().min(0).default(0).describe('How many lines to skip.'),
      limit: z.int().positive().default(2000).describe('How many lines to read.'),
    }),
    output: z.union([
      z.object({
        path: z.string(),
        content: z.string(),
        total_lines: z.int().describe('In the part of the file that was scanned.'),
        offset: z.int(),
        truncated: z.boolean().describe('The file goes on after this content.'),
        budget_truncated: z.boolean().optional().describe('A size limit cut the read. The keys below come with it.'),
        seen_chars: z.int().optional(),
        retained_chars: z.int().optional(),
        dropped_chars: z.int().optional(),
        scanned_bytes: z.int().optional(),
        size_bytes: z.int().optional(),
      }),
      z.object({ path: z.string(), binary: z.literal(true), size_bytes: z.int() }),
    ]),
    policy: { ...reads, target },
  }),

  writeFile: defineMethod({
    name: 'write_file',
    summary: 'Create or replace a text file, with any missing folders.',
    description:
      'It makes missing folders, stores exactly the UTF-8 of the text, and replaces a file in one step, keeping ' +
      'its permission bits.',
    example: 'host.write_file("notes/plan.md", "# Plan\\n")',
    input: z.strictObject({ path, content: text }),
    output: z.object({ path: z.string(), bytes: z.int() }),
    policy: { ...writes, target },
  }),

  editFile: defineMethod({
    name: 'edit_file',
    summary: 'Replace an exact piece of text in a file.',
    description:
      'It changes nothing if old_string is not there, or is there several times without replace_all. It matches ' +
      'the text as read_file shows it, and keeps every byte outside the match. If old_string holds a carriage ' +
      'return, both strings are taken literally.',
    example: 'host.edit_file("analysis.py", "resolution=0.5", "resolution=1.0")',
    input: z.strictObject({ path, old_string: text.min(1), new_string: text, replace_all: z.boolean().default(false) }),
    output: z.object({ path: z.string(), replaced: z.int() }),
    policy: { ...writes, target },
  }),

  glob: defineMethod({
    name: 'glob',
    summary: 'Find files by name.',
    description: 'A pattern may use *, ?, [a-z] and {a,b} within a name, and ** for any number of folders.',
    example: 'host.glob("**/*.{csv,tsv}")["matches"]',
    input: z.strictObject({ pattern: globPattern, path: path.optional().describe('Default: the workspace.') }),
    output: z.object({ matches: z.array(z.string()), ...counters }),
    policy: { ...reads, target },
  }),

  grep: defineMethod({
    name: 'grep',
    summary: 'Search the text of files for a regular expression.',
    description:
      "The syntax is ripgrep's: (?i) ignores case, and there is no look-around. " +
      'It passes over links, and over binary, secret and hard-linked files, and counts them in skipped.',
    example: 'host.grep("def cluster", include="*.py")["matches"]',
    input: z.strictObject({
      pattern: withoutNul.min(1).max(10_000),
      path: path.optional().describe('A folder or a file. Default: the workspace.'),
      include: globPattern.optional().describe('Only files that match this glob. With no slash, at any depth.'),
    }),
    output: z.object({
      matches: z.array(z.object({ file: z.string(), line: z.int().describe('From 1.'), text: z.string() })),
      ...counters,
      withheld: z.array(z.string()).optional().describe('Not searched, as they may hold credentials. Name one to ask.'),
    }),
    policy: { ...reads, target },
  }),

  listDir: defineMethod({
    name: 'list_dir',
    summary: 'List a folder.',
    example: 'host.list_dir("data")["entries"]',
    input: z.strictObject({ path: path.default('.') }),
    output: z.object({
      entries: z.array(
        z.object({
          name: z.string(),
          path: z.string(),
          is_dir: z.boolean(),
          size_bytes: z.int().nullable().describe('Null unless it is a regular file within reach.'),
        }),
      ),
      ...counters,
    }),
    policy: { ...reads, target },
  }),
}

export type Input<Key extends keyof typeof methods> = z.output<(typeof methods)[Key]['input']>
export type Output<Key extends keyof typeof methods> = z.input<(typeof methods)[Key]['output']>
export type Counters = z.output<z.ZodObject<typeof counters>>
