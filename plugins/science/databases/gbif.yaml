# yaml-language-server: $schema=../connector.schema.json
id: gbif
source: GBIF
summary: The names of species, and where they have been recorded. A query is a scientific or a common name.
domain: organisms
type: taxon
licence: CC0, CC BY or CC BY-NC by data set; each occurrence has its licence
cite: "GBIF.org. Cite the data sets that you use, as https://www.gbif.org/citation-guidelines says"
base: https://api.gbif.org
refused: $.status == `429` && [0]
link: https://www.gbif.org/species/${id}
ids: { pattern: '[1-9]\d{0,11}' }
operations:
  search:
    keywords: species biodiversity
    request:
      # The backbone, where each species is once.
      url: /v1/species/search?datasetKey=d7dddbf4-2cf0-4f39-9b2a-bb099caae36c
      query: { q: "${query}", offset: "${page.offset}", limit: "${page.size}" }
    paging: &paging { by: offset, size: 300, total: count, reach: 100000 }
    rows: results
    record: &taxon
      id: key
      title: scientificName
      fields: { rank: rank, status: taxonomicStatus, kingdom: kingdom, family: family }
    probe: { input: { query: Helianthus annuus }, finds: "9206251" }
  fetch:
    request: { url: "/v1/species/${id}", none: 404 }
    record: *taxon
    probe: { finds: "9206251" }
  match_names:
    summary: The accepted taxon for each of some species names, even one that is misspelt or a synonym.
    input: { names: { help: Scientific names., type: list } }
    batch: 1
    request:
      { url: /v2/species/match, query: { scientificName: "${names}" }, unknown: &none diagnostics.matchType == 'NONE' }
    record:
      id: acceptedUsage.key || usage.key
      title: acceptedUsage.name || usage.name
      asked: $.names[0]
      fields:
        {
          match: diagnostics.matchType,
          confidence: diagnostics.confidence,
          rank: usage.rank,
          status: usage.status,
          lineage: "classification[].name",
        }
    probe: { input: { names: [Helianthus annuus] }, finds: "9206251" }
  occurrences:
    summary: Where and when a species has been observed or collected.
    keywords: distribution range sightings specimens
    type: occurrence
    link: https://www.gbif.org/occurrence/${id}
    input:
      species: A scientific name.
      country: { help: Two letters., pattern: "[a-z]{2}", optional: true }
      years: { help: "A year, or two as 2000,2020.", pattern: '\d{4}(,\d{4})?', optional: true }
    # A match with a higher rank would give the records of a whole genus.
    steps:
      taxon:
        url: /v2/species/match
        query: { scientificName: "${species}" }
        value: acceptedUsage.key || usage.key
        unknown: contains(['NONE', 'HIGHERRANK'], diagnostics.matchType)
    request:
      url: /v1/occurrence/search?occurrenceStatus=PRESENT
      query:
        {
          taxonKey: "${taxon}",
          country: "${country && upper(country)}",
          year: "${years}",
          offset: "${page.offset}",
          limit: "${page.size}",
        }
    paging: *paging
    rows: results
    record:
      id: key
      title: scientificName
      fields: { basis: basisOfRecord, dataset: datasetKey, licence: license }
      optional: { latitude: decimalLatitude, longitude: decimalLongitude, country: countryCode, date: eventDate }
    probe: { input: { species: Helianthus annuus }, finds: "*" }
