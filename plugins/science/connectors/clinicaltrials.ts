import { type Doc, defineConnector, filter, type Row } from '../contract.ts'

// A whole study can be megabytes, nearly all of it results and sites.
const fields = [
  'IdentificationModule,StatusModule,SponsorCollaboratorsModule,ConditionsModule,DesignModule',
  'ArmsInterventionsModule,EligibilityModule,BriefSummary,PrimaryOutcomeMeasure,LocationCountry,HasResults',
]
const maxPagesPerBatch = 20
const study = 'studies[].protocolSection'

export default defineConnector({
  id: 'clinicaltrials',
  source: 'ClinicalTrials.gov',
  summary: 'Clinical studies, with phase, status and eligibility. A query is free text.',
  domain: 'clinical',
  type: 'study',
  licence: 'ClinicalTrials.gov terms and conditions',
  cite: 'ClinicalTrials.gov, U.S. National Library of Medicine. Cite each study by its NCT number.',
  keywords: { search: 'trial recruiting', fetch: 'trial recruiting' },
  version: 2,
  flag: 'stage10',
  origins: ['https://clinicaltrials.gov'],
  rate: { perSecond: 50 / 60 },
  filters: {
    condition: filter.text('A disease or condition.'),
    intervention: filter.text('A drug or other treatment.'),
    location: filter.text('A city, state or country.'),
    phase: filter.choice('The phase.', ['EARLY_PHASE1', 'PHASE1', 'PHASE2', 'PHASE3', 'PHASE4', 'NA']),
    status: filter.choice('The overall status.', [
      'NOT_YET_RECRUITING',
      'RECRUITING',
      'ENROLLING_BY_INVITATION',
      'ACTIVE_NOT_RECRUITING',
      'COMPLETED',
      'SUSPENDED',
      'TERMINATED',
      'WITHDRAWN',
      'UNKNOWN',
    ]),
  },
  paging: { by: 'token', size: 500 },
  // The API takes no POST, and this many ids keep a URL under the 8 KB that most servers allow.
  batchSize: 500,
  endpoints: {
    studies: {
      url: `https://clinicaltrials.gov/api/v2/studies?fields=${fields}`,
      required: [`${study}.identificationModule.nctId`],
      expected: [
        'totalCount',
        `${study}.identificationModule.briefTitle`,
        `${study}.statusModule.overallStatus`,
        `${study}.designModule.phases[]`,
        `${study}.conditionsModule.conditions[]`,
        `${study}.eligibilityModule.eligibilityCriteria`,
      ],
    },
  },
  probe: { query: 'NCT04280705', id: 'NCT04280705' },

  link: (id) => `https://clinicaltrials.gov/study/${id}`,
  parseId: (text) => /^(?:clinicaltrials\.gov\/(?:study|ct2\/show)\/)?(NCT\d{8})$/i.exec(text)?.[1]?.toUpperCase(),

  async search({ query, filters, size, token, request }) {
    const { body } = await request('studies', {
      query: {
        'query.term': query,
        'query.cond': filters.condition,
        'query.intr': filters.intervention,
        'query.locn': filters.location,
        'filter.overallStatus': filters.status,
        'filter.advanced': filters.phase && `AREA[Phase]${filters.phase}`,
        sort: '@relevance',
        countTotal: true,
        pageSize: size,
        pageToken: token,
      },
    })
    return {
      rows: body.all('studies[]').map(toRow),
      total: body.number('totalCount'),
      next: body.text('nextPageToken'),
    }
  },

  async fetch({ ids, request }) {
    const rows: Row[] = []
    let pageToken: string | undefined
    // A page may be short, or empty, and not the last.
    for (let page = 0; page < maxPagesPerBatch; page++) {
      const { body } = await request('studies', { query: { 'filter.ids': ids.join(','), pageSize: 1000, pageToken } })
      rows.push(...body.all('studies[]').map(toRow))
      const next = body.text('nextPageToken')
      if (next && next === pageToken) throw new Error('it gave the same page again')
      pageToken = next
      if (!pageToken || rows.length >= ids.length) return rows
    }
    throw new Error(`its pages did not end after ${maxPagesPerBatch}`)
  },
})

/** Long texts come as Markdown, in which 10^9 is `10\^9`. */
function unescaped(markdown: string | undefined): string | undefined {
  return markdown?.replace(/\\([!-/:-@[-`{-~])/g, '$1')
}

function toRow(entry: Doc): Row {
  const protocol = entry.at('protocolSection')
  const names = protocol.at('identificationModule')
  const status = protocol.at('statusModule')
  const eligibility = protocol.at('eligibilityModule')
  return {
    id: names.text('nctId'),
    title: names.text('briefTitle') ?? names.text('officialTitle'),
    formerIds: names.texts('nctIdAliases[]'),
    attributes: {
      status: status.text('overallStatus'),
      phases: protocol.texts('designModule.phases[]'),
      conditions: protocol.texts('conditionsModule.conditions[]'),
      interventions: protocol.texts('armsInterventionsModule.interventions[].name'),
      enrollment: protocol.number('designModule.enrollmentInfo.count'),
      study_type: protocol.text('designModule.studyType'),
      sponsor: protocol.text('sponsorCollaboratorsModule.leadSponsor.name'),
      start_date: status.text('startDateStruct.date'),
      completion_date: status.text('completionDateStruct.date'),
      why_stopped: status.text('whyStopped'),
      summary: unescaped(protocol.text('descriptionModule.briefSummary')),
      primary_outcomes: protocol.texts('outcomesModule.primaryOutcomes[].measure'),
      eligibility: unescaped(eligibility.text('eligibilityCriteria')),
      sex: eligibility.text('sex'),
      minimum_age: eligibility.text('minimumAge'),
      maximum_age: eligibility.text('maximumAge'),
      healthy_volunteers: eligibility.boolean('healthyVolunteers'),
      countries: [...new Set(protocol.texts('contactsLocationsModule.locations[].country'))],
      has_results: entry.boolean('hasResults'),
    },
  }
}
