# yaml-language-server: $schema=../connector.schema.json
id: openfda
source: openFDA
summary: Drug approvals in the United States. A query is a name, or syntax such as openfda.generic_name:"semaglutide".
domain: drugs
type: application
licence: CC0 1.0
cite: "Kass-Hout TA et al. OpenFDA. J Am Med Inform Assoc (2016). doi:10.1093/jamia/ocv153"
base: https://api.fda.gov/drug
rate: 4
key: { variable: OPENFDA_API_KEY, parameter: api_key }
release: meta.last_updated
link: https://www.accessdata.fda.gov/scripts/cder/daf/index.cfm?event=overview.process&ApplNo=${match(id, '\d+')}
ids: { pattern: '(?:A?NDA|BLA)\d{6}', case: upper }
operations:
  search:
    keywords: FDA approved
    request: &request
      url: /drugsfda.json
      query: { search: "${query}", limit: "${page.size}", skip: "${page.offset}" }
      none: error.code == 'NOT_FOUND'
      # A query that cannot be parsed gets status 500.
      refused: error.details
    paging: &paging { by: offset, size: 100, total: meta.results.total, reach: 25000 }
    rows: results
    record: &application
      id: application_number
      title: products[0].brand_name
      fields:
        sponsor: sponsor_name
        ingredients: unique(products[].active_ingredients[].name)
        forms: unique(products[].dosage_form)
      optional:
        {
          approved: "submissions[?submission_type == 'ORIG' && submission_status == 'AP'].submission_status_date | [0]",
        }
    probe: { input: { query: 'openfda.generic_name:"semaglutide"' }, finds: NDA209637 }
  fetch:
    batch: 50
    request: { <<: *request, query: { search: "application_number:(${join(' OR ', ids)})", limit: 100 } }
    rows: results
    record: *application
    probe: { finds: NDA209637 }
  adverse_events:
    summary: How often each side effect has been reported with a drug, for the 100 most reported. A report shows no cause.
    keywords: reaction safety FAERS
    type: reaction
    link: https://open.fda.gov/apis/drug/event/
    input: &drug { drug: A generic or a brand name. }
    request:
      <<: *request
      url: /event.json?count=patient.reaction.reactionmeddrapt.exact
      query:
        { search: "patient.drug.openfda.generic_name:${quote(drug)} OR patient.drug.openfda.brand_name:${quote(drug)}" }
    rows: results
    record: { id: term, fields: { reports: count } }
    probe: { input: { drug: gefitinib }, finds: DIARRHOEA }
  labels:
    summary: The prescribing information of a drug, with its indications, dosage and warnings.
    keywords: contraindications interactions
    type: label
    link: https://dailymed.nlm.nih.gov/dailymed/lookup.cfm?setid=${id}
    input: *drug
    request:
      <<: *request
      url: /label.json
      query:
        {
          search: "openfda.generic_name:${quote(drug)} OR openfda.brand_name:${quote(drug)}",
          limit: "${page.size}",
          skip: "${page.offset}",
        }
    paging: { <<: *paging, size: 25 }
    rows: results
    record:
      id: set_id
      title: openfda.brand_name[0]
      fields: { date: effective_time, indications: "indications_and_usage[0]", dosage: "dosage_and_administration[0]" }
      optional:
        {
          boxed_warning: "boxed_warning[0]",
          contraindications: "contraindications[0]",
          interactions: "drug_interactions[0]",
        }
    probe: { input: { drug: gefitinib }, finds: "*" }
