import type { Lab } from './lab.ts'

export interface Exchange {
  method: string
  input: object
  result: unknown
}

export const credential = 'a-value-that-is-never-stored'

const analysis = `import host
total = sum(int(row.split(",")[1]) for row in open("counts.csv").read().split()[1:])
host.science.search("uniprot", "gene:EGFR", limit=1)
with open("total.svg", "w") as figure:
    figure.write(f'<svg xmlns="http://www.w3.org/2000/svg"><text>{total}</text></svg>')
print(host.bash("echo checked")["stdout"], end="")
total`

const skill = (body: string) => `---\nname: qc\ndescription: Filter cells.\n---\n${body}\n`

/** A day's work in the session `study`, which leaves something with every plugin. Returns each call that it made. */
export async function furnish({ host, url }: Lab) {
  const session = await host.openSession({ name: 'study', project: 'lab' })
  const exchanges: Exchange[] = []
  async function call(method: string, input = {}, caller = session) {
    const result = await caller.call(method, input)
    exchanges.push({ method, input, result })
    return result
  }

  await call('write_file', { path: 'counts.csv', content: 'gene,count\nEGFR,3\nTP53,4\n' })
  const { checkpoint } = await call('session_create_checkpoint', { reason: 'Raw counts' })
  await call('edit_file', { path: 'counts.csv', old_string: '4', new_string: '5' })
  await call('session_fork', { name: 'edited' })
  await call('session_revert', { checkpoint_id: checkpoint.checkpoint_id })

  await call('kernel.execute', { code: analysis })
  await call('kernel.execute', { code: 'raise ValueError("é 🧬")' })
  await call('kernel.note_r', {
    version: '4.2.2',
    packages: [{ name: 'limma', version: '3.54.1', source: 'bioconductor' }],
  })
  const figure = await call('save_artifact', { path: 'total.svg', priority: 1 })
  await call('view_image', { version_id: figure.version_id })
  await call('restore_artifact_version', { artifact_id: figure.artifact_id, version_id: figure.version_id })
  await call('artifact_path', { version_id: figure.version_id })
  const pilot = await host.openSession({ name: 'pilot', project: 'lab' })
  const { version_id } = await call('save_artifact', { path: 'counts.csv', filename: 'pilot.csv' }, pilot)
  await call('materialise_artifact', { version_id })
  await call('query', { sql: 'SELECT filename FROM my_artifacts WHERE size_bytes > ?', params: [0] })

  await call('todo_write', { todos: [{ content: 'Read the paper' }] })
  await call('plan_create', { title: 'Count reads', steps: ['Load', 'Sum'] })
  await call('plan_update', { step_id: 1, status: 'completed', note: 'Two genes' })
  await call('review_record', { verdict: 'approved', summary: 'The sum holds.' })

  for (const body of ['Drop empty droplets.', 'Drop doublets too.']) {
    await call('skills.edit', { name: 'qc', path: 'SKILL.md', content: skill(body) })
    await call('skills.publish', { name: 'qc' })
  }
  await call('skills.edit', { name: 'qc', path: 'kernel.py', content: 'threshold = 200\n' })

  // Once its host has stopped, a session that had a credential cannot be exported whole.
  await call('credentials.set', { name: 'LIMS_KEY', value: credential }, pilot)
  await call('request_network_access', { domain: 'data.invalid' })
  await call('web_fetch', { url: `${url}/web.test/page` })
  await call('science.download', { database: 'uniprot', id: 'P00533', format: 'fasta' })
  await call('science.canary', { databases: ['uniprot'] })
  await call('mcp.call', { server: 'notes', tool: 'echo', args: { text: 'Hello' } })
  await call('mcp.read_resource', { server: 'notes', uri: 'note://first' })
  await call('mcp.get_prompt', { server: 'notes', name: 'ask', arguments: { text: 'Why?' } })

  await call('llm', { request: ['Is EGFR a kinase?', 'Is TP53 a gene?'] })
  // Only a batch that failed is stored.
  await call('llm', { request: ['Is EGFR a kinase?', 'Fail on this.'] }).catch(() => call('llm.partial'))
  await call('delegate', { request: 'Is the sum right?', capabilities: ['read_file'] })

  const job = { target: 'box', command: 'sort counts.csv >sorted.csv', inputs: ['counts.csv'], outputs: ['sorted.csv'] }
  const { job_id } = await call('jobs.submit', { ...job, key: 'sort' })
  await call('jobs.wait', { job_id })
  for (const capability of ['fold', 'score_mutations']) {
    await call('register_remote_capability', { alias: 'box', capability, script: `~/${capability}` })
  }
  await call('fold', { sequence: 'M' })
  await call('endpoints.register', { name: 'embedder', url: 'https://models.invalid' })
  await call('endpoints.register', { name: 'embedder', url: 'https://models.invalid', live: '/ready' })

  await call('submit_output', { output: { figures: ['total.svg'] }, completion_bullets: ['Summed the counts'] })
  return { session, exchanges }
}
