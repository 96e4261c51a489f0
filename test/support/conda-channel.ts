import { execFileSync } from 'node:child_process'
import { hash } from 'node:crypto'
import { python } from './host.ts'
import { loopbackServer } from './loopback.ts'

const makePackage = `
import io, json, sys, tarfile
index = json.loads(sys.argv[1])
name = index["name"]
files = {
    f"bin/{name}": f'#!/bin/sh\\necho "{name} {index["version"]} $GREETING"\\n',
    f"etc/conda/activate.d/{name}.sh": "export GREETING=activated\\n",
}
paths = [{"_path": path, "path_type": "hardlink", "size_in_bytes": len(text)} for path, text in files.items()]
files["info/files"] = "\\n".join(files)
files["info/paths.json"] = json.dumps({"paths": paths, "paths_version": 1})
files["info/index.json"] = json.dumps(index)
packed = io.BytesIO()
with tarfile.open(fileobj=packed, mode="w:bz2") as archive:
    for path, text in files.items():
        entry = tarfile.TarInfo(path)
        entry.size, entry.mode = len(text), 0o755
        archive.addfile(entry, io.BytesIO(text.encode()))
sys.stdout.buffer.write(packed.getvalue())
`

/** A loopback conda channel. Each package is a program of its name, which prints its version and what activation set. */
export async function condaChannel(wanted: { name: string; version: string; depends?: string[] }[]) {
  const files = new Map<string, Buffer>()
  const packages = {}
  for (const each of wanted) {
    const index = {
      build: '0',
      build_number: 0,
      depends: [],
      subdir: 'noarch',
      noarch: 'generic',
      timestamp: 1e12,
      ...each,
    }
    const [name, content] = [
      `${each.name}-${each.version}-0.tar.bz2`,
      execFileSync(python, ['-c', makePackage, JSON.stringify(index)]),
    ]
    files.set(name, content)
    packages[name] = { ...index, size: content.length, sha256: hash('sha256', content), md5: hash('md5', content) }
  }
  const server = await loopbackServer(({ url }, response) => {
    const [subdir, name] = url.split('/').slice(-2)
    if (name === 'repodata.json')
      response.end(
        JSON.stringify({ info: { subdir }, packages: subdir === 'noarch' ? packages : {}, 'packages.conda': {} }),
      )
    else response.writeHead(files.has(name) ? 200 : 404).end(files.get(name))
  })
  return { ...server, url: `${server.url}/tools`, files }
}
