import { execFile } from 'node:child_process'
import { setTimeout as sleep } from 'node:timers/promises'
import { parseXml, XmlElement } from '@rgrove/parse-xml'
import { clip } from '#lib/wording'
import { type Environment, messageOf } from '#sdk'
import type { Device } from './methods.ts'

interface Probe {
  devices: Device[]
  probe_error: string | null
}

const limitSeconds = 6
const unknownValue = /^\[?(N\/A|Insufficient Permissions|Not Supported|Unknown Error|GPU is lost|)\]?$/i

/** Never throws: whatever goes wrong is the probe's error. */
export async function probeGpus(program: string | undefined, env: Environment, signal: AbortSignal): Promise<Probe> {
  if (!program) return failed("was not found on the host's PATH.")
  const ended = new AbortController()
  const options = {
    env,
    cwd: '/',
    maxBuffer: 16 * 2 ** 20,
    killSignal: 'SIGKILL',
    signal: AbortSignal.any([signal, ended.signal]),
  } as const
  const answer = new Promise<Probe>((resolve) => {
    execFile(program, ['-q', '-x'], options, (error, stdout, stderr) => {
      const said = `${stdout}\n${stderr}`.trim().slice(-500)
      resolve(error ? failed(`failed (${error.signal ?? `status ${error.code}`}): ${said}`) : readReport(stdout))
    })
  })
  // Not execFile's own timeout, which waits for the exit: on a hung driver not even a kill brings that.
  const late = sleep(limitSeconds * 1000, failed(`did not answer within ${limitSeconds} s.`), { signal: ended.signal })
  return Promise.race([answer, late]).finally(() => ended.abort())
}

function readReport(xml: string): Probe {
  try {
    const { root } = parseXml(xml)
    if (root?.name !== 'nvidia_smi_log') throw new Error('it is not a report')
    const devices = elements(root, 'gpu').map((gpu, index) => ({
      index,
      name: textOf(gpu, 'product_name'),
      uuid: textOf(gpu, 'uuid'),
      memory_total_mib: memoryOf(gpu),
      driver_version: textOf(root, 'driver_version'),
      mig_instances: elements(gpu, 'mig_devices', 'mig_device').map((instance, index) => ({
        index,
        gpu_instance_id: numberIn(textOf(instance, 'gpu_instance_id'), /^(\d+)$/),
        memory_total_mib: memoryOf(instance),
      })),
    }))
    return devices.length > 0 ? { devices, probe_error: null } : failed('lists no GPU.')
  } catch (error) {
    return failed(`gave output that cannot be parsed (${messageOf(error).split('\n')[0]}): ${clip(xml.trim(), 300)}`)
  }
}

function elements(parent: XmlElement, name?: string, ...below: string[]): XmlElement[] {
  if (name === undefined) return [parent]
  return parent.children.flatMap((child) =>
    child instanceof XmlElement && child.name === name ? elements(child, ...below) : [],
  )
}

function textOf(parent: XmlElement, ...path: string[]): string | null {
  const text = elements(parent, ...path)[0]?.text.trim() ?? ''
  return unknownValue.test(text) ? null : text
}

function memoryOf(device: XmlElement): number | null {
  return numberIn(textOf(device, 'fb_memory_usage', 'total'), /^(\d+) MiB$/)
}

function numberIn(text: string | null, pattern: RegExp): number | null {
  const digits = pattern.exec(text ?? '')?.[1]
  return digits === undefined ? null : Number(digits)
}

function failed(problem: string): Probe {
  return { devices: [], probe_error: `nvidia-smi ${problem}` }
}
