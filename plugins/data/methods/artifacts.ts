import { count, MiB } from '#lib/quantities'
import { defineMethod, z } from '#sdk'
import { Version } from '../contract.ts'
import { Input, UnresolvedInput } from './lineage.ts'
import { byPath, byVersion, id, path, reads, stores } from './shared.ts'

const maxSourceChars = 256 * 1024
const maxReadBytes = 8 * MiB

const filename = z.string().min(1).max(1024)
const inputVersionIds = z.array(id).max(5000).describe("This session's versions from which the file was made.")
const source = z
  .unknown()
  .refine((given) => JSON.stringify(given ?? null).length <= maxSourceChars, `it is over ${maxSourceChars} characters`)

const Artifact = Version.extend({ priority: z.int() }).describe('An artifact, as its newest version.')
const Saved = Artifact.extend({ inputs: z.array(Input), unresolved_inputs: z.array(UnresolvedInput) })
export type Saved = z.output<typeof Saved>

const Wanted = z.strictObject({
  search: z.string().trim().max(500).optional().describe('Words in the name. The closest match comes first.'),
  filename: filename.optional(),
  content_type: z.string().max(200).optional().describe('Such as "text/csv", or "image/" for any image.'),
  artifact_id: id.optional(),
  producing_cell_id: id.optional(),
  limit: z.int().min(1).max(5000).default(200),
  offset: z.int().min(0).default(0),
})
const Page = z.object({ count: z.int().describe('How many are returned.'), total: z.int().describe('How many match.') })

const everyAgent = { default: 'allow', essential: true, guarded: true, target: byPath } as const

// Whatever reads a whole file has no deadline, since the file may be of any size.
export const artifactMethods = {
  saveArtifact: defineMethod({
    name: 'save_artifact',
    summary: 'Keep a workspace file as a version of an artifact, with the cell and the inputs that made it.',
    description:
      'The statements that wrote it, and the files and database searches that those used, are found without being ' +
      'named. Saving under the same name again adds a version. Each input gets a version with exactly the bytes ' +
      'that were read, or is listed under unresolved_inputs. The bytes are never masked, and every read checks ' +
      'them.',
    example: 'host.save_artifact("fig.png")',
    input: z.strictObject({
      path,
      filename: filename.optional().describe("The artifact's name. Default: the file's path."),
      content_type: z
        .string()
        .max(200)
        .regex(/^[\w.+-]+\/[\w.+-]+(;[ -~]*)?$/, 'expected a media type such as "text/csv"')
        .optional(),
      input_version_ids: inputVersionIds.optional(),
      producing_cell_id: id.optional().describe('Default: the cell that wrote the file.'),
      priority: z.int().default(0).describe('Artifacts with a higher one are listed first.'),
      source: source.optional().describe('Any JSON that says where the file came from.'),
      infer_inputs: z.boolean().default(true).describe('False records only input_version_ids.'),
    }),
    output: Saved,
    policy: { ...stores, guarded: true, target: byPath },
    timeout: null,
  }),

  artifacts: defineMethod({
    name: 'artifacts',
    summary: "List this session's artifacts, each as its newest version.",
    example: 'host.artifacts(search="umap")["artifacts"]',
    input: Wanted,
    output: Page.extend({ artifacts: z.array(Artifact) }),
    policy: reads,
    viewable: true,
  }),

  projectArtifacts: defineMethod({
    name: 'project_artifacts',
    summary: "Find artifacts in all of the project's sessions, newest first. materialise_artifact copies one in.",
    example: 'host.project_artifacts(content_type="image/")["artifacts"]',
    input: Wanted.pick({ search: true, content_type: true, limit: true, offset: true }),
    output: Page.extend({
      artifacts: z.array(
        Version.pick({
          artifact_id: true,
          version_id: true,
          number: true,
          filename: true,
          content_type: true,
          size_bytes: true,
          has_snapshot: true,
          created_at: true,
        }).extend({ session_id: z.string() }),
      ),
    }),
    policy: { ...reads, group: 'data', untrusted: true, taped: true },
    viewable: true,
  }),

  artifactPath: defineMethod({
    name: 'artifact_path',
    summary: "Get the path of a read-only copy of a version, which stays valid for the kernel's life.",
    example: 'pd.read_csv(host.artifact_path(version_id))',
    input: z.strictObject({ version_id: id }),
    output: z.string(),
    policy: { ...stores, target: byVersion },
    timeout: null,
  }),

  artifactRead: defineMethod({
    name: 'artifact_read',
    summary: "Read a version's bytes, a page at a time.",
    example: 'base64.b64decode(host.artifact_read(version_id)["base64"])',
    input: z.strictObject({
      version_id: id,
      offset: z.int().min(0).default(0),
      limit: count.max(maxReadBytes).default(MiB).describe('Bytes.'),
    }),
    output: z.object({
      base64: z.string(),
      content_type: z.string(),
      filename: z.string(),
      size_bytes: z.int().describe('Of the whole version.'),
      next_offset: z.int().nullable().describe('Null after the last page.'),
    }),
    policy: { ...reads, target: byVersion },
    timeout: null,
    quiet: true,
    viewable: true,
  }),

  artifactMarker: defineMethod({
    name: 'artifact_marker',
    summary: 'Get the text that cites a version in a report.',
    input: z.strictObject({ version_id: id }),
    output: z.string(),
    policy: { ...reads, target: byVersion },
    quiet: true,
  }),

  materialiseArtifact: defineMethod({
    name: 'materialise_artifact',
    summary: "Copy a version from any session of the project into the workspace, as this session's own artifact.",
    description:
      'project_artifacts finds one. A name that a file or another artifact has is refused. In your lineage the ' +
      'original is external, with only its id.',
    example: 'host.materialise_artifact(version_id, "inputs/markers.csv")',
    input: z.strictObject({
      version_id: id,
      filename: filename.optional().describe("A path that is free. Default: the original's name."),
    }),
    output: Saved,
    policy: { effect: 'write', default: 'ask', group: 'artifacts', guarded: true, taped: true },
    timeout: null,
  }),

  viewImage: defineMethod({
    name: 'view_image',
    summary: "Show a PNG, JPEG, GIF, WebP or SVG image, from a version or a workspace file, in the cell's output.",
    example: 'host.view_image(path="fig.png")',
    input: z.strictObject({ version_id: id.optional(), path: path.optional() }),
    output: z.object({
      status: z.literal('ok'),
      rendered: z.boolean().describe('False outside a cell, where there is no output to show it in.'),
      path: z.string(),
      content_type: z.string(),
      base64: z.string().optional().describe('Only for a cell, whose kernel shows it and drops it.'),
    }),
    policy: { ...stores, guarded: true },
  }),

  getArtifactMetadata: defineMethod({
    name: 'get_artifact_metadata',
    summary: 'Describe an artifact, and one of its versions.',
    input: z.strictObject({ artifact_id: id, version_id: id.optional().describe('Default: the newest.') }),
    output: z.object({ artifact: Artifact, version: Version }),
    policy: reads,
    viewable: true,
  }),

  listArtifactVersions: defineMethod({
    name: 'list_artifact_versions',
    summary: "List an artifact's versions, oldest first.",
    input: z.strictObject({ artifact_id: id }),
    output: z.object({ count: z.int(), versions: z.array(Version) }),
    policy: reads,
    viewable: true,
  }),

  restoreArtifactVersion: defineMethod({
    name: 'restore_artifact_version',
    summary: "Add a version that has an older one's bytes. No workspace file changes.",
    input: z.strictObject({ artifact_id: id, version_id: id }),
    output: Saved,
    policy: { ...stores, default: 'ask', target: byVersion },
    timeout: null,
  }),

  provResolvePath: defineMethod({
    name: 'prov_resolve_path',
    summary: 'Find the version that holds the bytes now at a path, or null.',
    input: z.strictObject({ path }),
    output: z.string().nullable(),
    policy: { ...everyAgent, effect: 'read' },
    timeout: null,
    quiet: true,
  }),

  provRecord: defineMethod({
    name: 'prov_record',
    summary: "Record a file's checksum and provenance as a version, without keeping its bytes.",
    input: z.strictObject({ path, input_version_ids: inputVersionIds.default([]) }),
    output: Saved,
    policy: { ...everyAgent, effect: 'store' },
    timeout: null,
  }),
}
