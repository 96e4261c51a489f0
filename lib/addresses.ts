import { domainToASCII } from 'node:url'
import ipaddr from 'ipaddr.js'

const nat64 = ipaddr.IPv6.parseCIDR('64:ff9b::/96')
const globalUnicast = ipaddr.IPv6.parseCIDR('2000::/3')

export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false
  const address = ipaddr.process(text)
  if (address instanceof ipaddr.IPv4) return address.range() === 'unicast'
  // On a network with only IPv6, this is how every IPv4 site appears.
  if (address.match(nat64)) return isPublicAddress(address.toByteArray().slice(12).join('.'))
  return address.match(globalUnicast) && address.range() === 'unicast'
}

/** True for a URL's host that is private on its face. Any other name is judged by what it resolves to. */
export function isPrivateHost(hostname: string): boolean {
  const host = bareHost(hostname)
  return ipaddr.isValid(host) ? !isPublicAddress(host) : isInDomain(host, 'localhost')
}

export function bareHost(hostname: string): string {
  return hostname.replace(/^\[|\]$|\.+$/g, '')
}

/** A URL's host as rules see it: in lower case, with no port, brackets or final dot. */
export function hostOf(url: string | URL): string {
  return bareHost(new URL(url).hostname)
}

export function isInDomain(hostname: string, domain: string): boolean {
  const host = bareHost(hostname)
  return host === domain || host.endsWith(`.${domain}`)
}

/** A domain as people write it (any case, `*.` before it, or a whole URL), or null if it is not one. */
export function toDomain(text: string): string | null {
  const name = text
    .trim()
    .replace(/^https?:\/\//i, '')
    .replace(/[/?#].*/s, '')
    .replace(/^\*?\.|:\d+$/g, '')
  const domain = bareHost(domainToASCII(name))
  return domain.length <= 253 && /^[a-z0-9_-]+(\.[a-z0-9_-]+)+$/.test(domain) ? domain : null
}
