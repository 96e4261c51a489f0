# yaml-language-server: $schema=../connector.schema.json
id: ncbigene
source: NCBI Gene
summary: Genes of every species, with summaries. A query is words, or Entrez syntax such as TP53[sym] AND human[orgn].
domain: genomics
type: gene
licence: Public domain
cite: "Brown GR et al. Gene: a gene-centered information resource at NCBI. Nucleic Acids Res (2015). doi:10.1093/nar/gku1055"
base: https://eutils.ncbi.nlm.nih.gov/entrez/eutils
like: pubmed
link: https://www.ncbi.nlm.nih.gov/gene/${id}
ids: { pattern: '(?:(?:gene ?id|ncbigene|entrez):?)?([1-9]\d{0,9})' }
operations:
  search:
    keywords: Entrez
    request:
      url: /esearch.fcgi?db=gene&retmode=json&sort=relevance&tool=labhost
      query: { term: "${query}", retstart: "${page.offset}", retmax: "${page.size}" }
    paging: { by: offset, size: 200, total: esearchresult.count }
    rows: esearchresult.idlist
    warn: concat('NCBI does not know ', join(', ', esearchresult.errorlist.*[]), ', and left it out.')
    probe: { input: { query: "TP53[sym] AND human[orgn]" }, finds: "7157" }
  fetch:
    keywords: Entrez summary
    batch: 200
    request: { url: "/esummary.fcgi?db=gene&retmode=json&tool=labhost", query: { id: "${ids}" } }
    rows: result.* | [?name]
    record:
      id: uid
      title: description
      obsolete: number(currentid) > `0` && currentid
      fields:
        {
          symbol: name,
          organism: organism.scientificname,
          taxon_id: organism.taxid,
          band: maplocation,
          summary: summary,
        }
      optional: { aliases: "split(otheraliases, ',')", omim: mim }
    probe: { finds: "7157" }
  location:
    summary: Where a gene lies on each assembly that NCBI has annotated. Positions count from 1.
    keywords: coordinates chromosome hg19 hg38
    type: location
    link: https://www.ncbi.nlm.nih.gov/gene/${gene_id}
    input: &gene { gene_id: { help: An NCBI Gene id., pattern: '\d+' } }
    request: &summary
      url: /esummary.fcgi?db=gene&retmode=json&tool=labhost
      query: { id: "${gene_id}" }
      unknown: result && !(result.* | [?name])
    rows: result.*.locationhist[]
    build: that of each record's assembly
    record:
      id: concat(chraccver, '@', annotationrelease)
      fields:
        assembly: assemblyaccver
        sequence: chraccver
        start: min([chrstart, chrstop]) + `1`
        end: max([chrstart, chrstop]) + `1`
        strand: "chrstart > chrstop ? `-1` : `1`"
    probe: { input: { gene_id: "7157" }, finds: "*" }
  articles:
    summary: The PubMed ids of the papers that NCBI has linked to a gene.
    type: article
    link: https://pubmed.ncbi.nlm.nih.gov/${id}/
    input: *gene
    # An unknown gene would pass for one with no articles.
    steps: { known: { <<: *summary, value: result } }
    request:
      {
        url: "/elink.fcgi?dbfrom=gene&db=pubmed&linkname=gene_pubmed&retmode=json&tool=labhost",
        query: { id: "${gene_id}" },
      }
    rows: linksets[].linksetdbs[].links[]
    record: { id: "@" }
    probe: { input: { gene_id: "3043" }, finds: "*" }
