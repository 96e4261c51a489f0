import { definePlugin, type Settings } from '#sdk'
import { Admissions } from './admissions.ts'
import { modelAdmissions } from './contract.ts'

/** One for each host, so that admissions outlast an idle spell, and never a restart. */
const byHost = new WeakMap<Settings, Admissions>()

export default definePlugin({
  id: 'admission',
  apiVersion: 1,
  summary: 'Holds back formal runs of a model until a canary has shown that it works.',
  provides: { admissions: modelAdmissions },

  activate({ settings }) {
    const admissions = byHost.get(settings) ?? new Admissions()
    byHost.set(settings, admissions)
    return { admissions }
  },
})
