import { definePlugin, type Settings } from '#sdk'
import { modelAdmissions } from './contract.ts'
import { Ledger } from './ledger.ts'

/** One for each host, so that admissions outlast an idle spell, and never a restart. */
const ledgers = new WeakMap<Settings, Ledger>()

export default definePlugin({
  id: 'admission',
  apiVersion: 1,
  summary: 'Holds back formal runs of a model until a canary has shown that it works.',
  provides: { admissions: modelAdmissions },

  activate({ settings }) {
    const admissions = ledgers.get(settings) ?? new Ledger()
    ledgers.set(settings, admissions)
    return { admissions }
  },
})
