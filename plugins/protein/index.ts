import { remoteCapabilities, remoteWrappers, WrapperJob } from 'labhost/plugins/remote-compute/contract'
import { type Assessment, type Call, contribute, defineMethod, definePlugin, z } from '#sdk'
import { Folded, Scored } from './markers.ts'
import { type Operation, operations } from './operations.ts'

const target = z.string().max(200).optional().describe('Default: the first target that has the capability.')
const ofJob = { ok: z.literal(true), length: z.int(), ...WrapperJob.shape }
const policy = { effect: 'execute', default: 'ask', group: 'remote', guarded: true, untrusted: true } as const

const fold = defineMethod({
  name: 'fold',
  summary: "Predict a protein's structure on a remote machine.",
  description:
    "pLDDT runs from 0 to 100, and a residue's is that of its alpha carbon. If the call is interrupted its job " +
    'runs on, and the same call picks it up.',
  example: 'host.fold("MKTAYIAKQRQISFVKSHFSRQ")["pdb"]',
  input: operations.fold.input.extend({ target }),
  output: Folded.extend(ofJob),
  policy,
  // The job has its own limit, which does not count its time in a queue.
  timeout: null,
})

const score = defineMethod({
  name: 'score_mutations',
  summary: "Score a protein's single substitutions on a remote machine.",
  description:
    'A score is the masked marginal: log P(mutant) - log P(wild type), with that position masked. Higher is ' +
    'better tolerated. Positions count from 1.',
  example: 'host.score_mutations("MKTAYIAKQRQISFVKSHFSRQ", positions=[4, 5])["top5"]',
  input: operations.score_mutations.input.extend({ target }),
  output: Scored.extend(ofJob),
  policy,
  timeout: null,
})

export default definePlugin({
  id: 'protein',
  apiVersion: 1,
  summary: 'Folding and mutation scoring on remote machines.',
  methods: { fold, score },
  needs: { wrappers: remoteWrappers },
  contributes: [
    contribute(remoteCapabilities, { id: 'fold', value: { time: '900s' } }),
    contribute(remoteCapabilities, { id: 'score_mutations', value: { time: '1200s' } }),
  ],

  activate({ needs: { wrappers } }) {
    function remotely<Input extends { name: string }, Result extends Folded | Scored>(
      capability: string,
      { request, read }: Operation<Input, Result>,
    ) {
      return {
        guard(input: Input & { target?: string }, { session }: Call): Assessment {
          // Nobody is asked to approve a sequence that cannot be read.
          request(input)
          return { target: input.name, aliases: [wrappers.targetOf(session, { capability, target: input.target })] }
        },
        async handle(input: Input & { target?: string }, call: Call) {
          const { args, length } = request(input)
          const result = await wrappers.run(call, { capability, target: input.target, args, read })
          return { ...result, ok: true as const, length }
        },
      }
    }
    return { fold: remotely('fold', operations.fold), score: remotely('score_mutations', operations.score_mutations) }
  },
})
