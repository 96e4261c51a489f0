import type { Processor } from 'labhost/plugins/python/contract'

/** Each way in which this machine may round otherwise than the recorded one, as a sentence. */
export function processorChanges(recorded: Processor, here: Processor): string[] {
  const [before, now] = [factsOf(recorded), factsOf(here)]
  return [...new Set([...before.keys(), ...now.keys()])]
    .filter((name) => before.get(name) !== now.get(name))
    .map((name) => `${name} was ${before.get(name) ?? 'not set'}, and is ${now.get(name) ?? 'not set'} here.`)
}

function factsOf({ model, cores, settings }: Processor): Map<string, string> {
  return new Map([['The processor', model], ['The number of cores', String(cores)], ...Object.entries(settings)])
}
