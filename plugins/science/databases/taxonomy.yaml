# yaml-language-server: $schema=../connector.schema.json
id: taxonomy
source: NCBI Taxonomy
summary: The names and classification of organisms. A query is a scientific or a common name.
domain: organisms
type: taxon
licence: Public domain
cite: "Schoch CL et al. NCBI Taxonomy: a comprehensive update on curation, resources and tools. Database (2020). doi:10.1093/database/baaa062"
base: https://eutils.ncbi.nlm.nih.gov/entrez/eutils
like: pubmed
link: https://www.ncbi.nlm.nih.gov/Taxonomy/Browser/wwwtax.cgi?id=${id}
ids: { pattern: '(?:(?:ncbi)?(?:txid|taxid|taxon)[:_]?)?([1-9]\d{0,8})' }
operations:
  search:
    keywords: species organism taxid
    request: &search
      url: /esearch.fcgi?db=taxonomy&tool=labhost
      query: { term: "${query}", retstart: "${page.offset}", retmax: "${page.size}" }
      format: xml
      none: eSearchResult.Count == '0'
    paging: &paging { by: offset, size: 200, total: eSearchResult.Count }
    rows: eSearchResult.IdList.Id
    warn: concat('NCBI does not know ', join(', ', eSearchResult.ErrorList.*[]), ', and left it out.')
    probe: { input: { query: Homo sapiens }, finds: "9606" }
  fetch:
    keywords: species organism taxid
    batch: 200
    request:
      {
        url: &fetch "/efetch.fcgi?db=taxonomy&tool=labhost",
        query: { id: "${ids}" },
        format: xml,
        none: &empty "TaxaSet == ''",
      }
    rows: TaxaSet.Taxon
    record:
      id: TaxId
      title: ScientificName
      former_ids: AkaTaxIds.TaxId
      fields:
        {
          rank: Rank,
          division: Division,
          parent_id: ParentTaxId,
          lineage: "split(Lineage, ';')",
          genetic_code: GeneticCode.GCName,
        }
      optional: { common_name: OtherNames.GenbankCommonName }
    probe: { finds: "9606" }
  lineage:
    summary: The taxonomic lineage of an organism, from the root down.
    keywords: classification ancestors family genus
    input: { taxon_id: { help: Such as 9606. search finds it by name., pattern: '\d+' } }
    request: { url: *fetch, query: { id: "${taxon_id}" }, format: xml, unknown: *empty }
    rows: TaxaSet.Taxon.LineageEx.Taxon
    record: { id: TaxId, title: ScientificName, fields: { rank: Rank } }
    probe: { input: { taxon_id: "9606" }, finds: "9605" }
  children:
    summary: The taxa one level below another, such as the species of a genus.
    input: { name: A scientific name. }
    request:
      { <<: *search, query: { term: "${quote(name)}[Next Level]", retstart: "${page.offset}", retmax: "${page.size}" } }
    paging: *paging
    rows: eSearchResult.IdList.Id
    probe: { input: { name: Homo }, finds: "9606" }
