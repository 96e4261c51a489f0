# yaml-language-server: $schema=../connector.schema.json
id: europepmc
source: Europe PMC
summary: Life-science articles and preprints, with abstracts. A query is words, or syntax such as AUTH:"Doudna J".
domain: literature
type: article
licence: Metadata is free to reuse; each article has its own licence
cite: "Rosonovski S et al. Europe PMC in 2023. Nucleic Acids Res (2024). doi:10.1093/nar/gkad1085"
base: https://www.ebi.ac.uk/europepmc/webservices/rest
rate: 5
refused: errMsg || errorBean.errMsg
link: https://europepmc.org/article/${source}/${id}
ids: { pattern: '(?:pmid:?|doi:)?(\d{1,9}|(?:PMC|PPR)\d+)|(?:doi:|doi\.org/)?(10\.\d+/\S+)', case: upper }
operations:
  search:
    keywords: paper literature publication abstract
    request:
      {
        url: "/search?format=json&resultType=core",
        query: { query: "${query}", pageSize: "${page.size}", cursorMark: "${page.token || '*'}" },
      }
    paging: { by: token, size: 500, total: hitCount, next: nextCursorMark }
    rows: resultList.result
    record: &article
      id: id
      title: title
      aliases: "[pmcid, doi && upper(doi)]"
      fields:
        {
          source: source,
          authors: authorString,
          year: number(pubYear),
          cited_by: citedByCount,
          open_access: "isOpenAccess == 'Y'",
        }
      optional: { journal: journalInfo.journal.title || journalTitle, doi: doi, pmcid: pmcid, abstract: abstractText }
    probe: { input: { query: "EXT_ID:20516115 AND SRC:MED" }, finds: "20516115" }
  fetch:
    batch: 25
    request:
      url: /search?format=json&resultType=core&pageSize=100
      # A bare number could match a PMC id too.
      query:
        query: "${join(' OR ', map(&(contains(@, '/') ? concat('DOI:', quote(@)) : starts_with(@, 'PMC') ? concat('PMCID:', @) : concat('(EXT_ID:', @, ' AND SRC:', starts_with(@, 'PPR') ? 'PPR)' : 'MED)')), ids))}"
    rows: resultList.result
    record: *article
    probe: { finds: "20516115" }
  full_text:
    summary: The full text of an open-access paper, a section to each record.
    keywords: article read methods results body
    type: section
    link: https://europepmc.org/article/PMC/${pmcid}
    input: { pmcid: { help: "A PMC id, such as PMC3257301. fetch gives it.", pattern: 'PMC\d+' } }
    request: { url: "/${upper(pmcid)}/fullTextXML", format: xml, unknown: 404 }
    rows: article && [article.front."article-meta".abstract, article.body.p, article.body.sec][]
    record:
      id: '"@id" || text(title) || ''text'''
      title: text(title) || 'Text'
      fields: { text: text(@) }
    probe: { input: { pmcid: PMC3257301 }, finds: "*" }
  citations:
    summary: The articles that cite a paper.
    keywords: cited citing
    input: &paper { pmid: { help: A PubMed id., pattern: '\d+' } }
    request:
      {
        url: "/MED/${pmid}/citations?format=json",
        query: &page { page: "${page.number}", pageSize: "${page.size}" },
        none: hitCount == `0`,
      }
    paging: &numbered { by: page, size: 500, total: hitCount }
    rows: citationList.citation
    record:
      id: id
      title: title
      fields: &cited { source: source, authors: authorString, journal: journalAbbreviation, year: number(pubYear) }
    probe: { input: { pmid: "15723116" }, finds: "*" }
  references:
    summary: The works that a paper cites.
    keywords: reference list bibliography
    input: *paper
    request: { url: "/MED/${pmid}/references?format=json", query: *page, none: hitCount == `0` }
    paging: *numbered
    rows: referenceList.reference
    record: { id: "id || concat('reference-', citedOrder)", title: title, fields: *cited }
    probe: { input: { pmid: "15723116" }, finds: "*" }
