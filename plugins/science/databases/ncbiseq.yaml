# yaml-language-server: $schema=../connector.schema.json
id: ncbiseq
source: NCBI Nucleotide and Protein
summary: GenBank and RefSeq nucleotide records. A query is words, or Entrez syntax such as HBB[gene] AND refseq[filter].
domain: genomics
type: sequence
licence: Public domain; submitters may hold rights
cite: "Sayers EW et al. GenBank 2025 update. Nucleic Acids Res (2025). doi:10.1093/nar/gkae1114"
base: https://eutils.ncbi.nlm.nih.gov/entrez/eutils
like: pubmed
link: https://www.ncbi.nlm.nih.gov/nuccore/${id}
ids: { pattern: '[A-Z]{1,6}_?[A-Z]{0,6}\d{5,12}(?:\.\d+)?', case: upper }
downloads:
  fasta: { url: "/efetch.fcgi?db=nuccore&rettype=fasta&tool=labhost&id=${id}", begins: ^> }
  genbank:
    {
      url: "/efetch.fcgi?db=nuccore&rettype=gbwithparts&retmode=text&tool=labhost&id=${id}",
      begins: ^LOCUS,
      extension: gb,
    }
operations:
  search:
    keywords: GenBank RefSeq DNA mRNA
    request:
      url: /esearch.fcgi?db=nuccore&tool=labhost
      query: &term { term: "${query}", retstart: "${page.offset}", retmax: "${page.size}" }
      format: xml
      none: &none eSearchResult.Count == '0'
    paging: &paging { by: offset, size: 200, total: eSearchResult.Count }
    rows: eSearchResult.IdList.Id
    warn: &dropped concat('NCBI does not know ', join(', ', eSearchResult.ErrorList.*[]), ', and left it out.')
    probe: { input: { query: "AY207443[accn]" }, finds: AY207443.1 }
  fetch:
    keywords: GenBank RefSeq accession
    batch: 200
    request: { url: "/esummary.fcgi?db=nuccore&tool=labhost", query: { id: "${ids}" }, format: xml }
    rows: list(eSummaryResult.DocSum)[].merge({uid:Id}, table(Item[].["@Name", text(@)]))
    record:
      id: AccessionVersion
      title: Title
      aliases: "[uid, Caption]"
      obsolete: ReplacedBy || Status != 'live'
      fields: { length: number(Length), taxon_id: number(TaxId), updated: UpdateDate }
    probe: { finds: AY207443.1 }
  sequences:
    summary: The nucleotide or protein sequences of some accessions.
    keywords: FASTA GenBank RefSeq
    input:
      accessions: { help: Such as NM_000518.5., type: list }
      database: { help: What they are., choices: [nuccore, protein], default: nuccore }
    batch: 100
    request: &fasta
      url: /efetch.fcgi?rettype=fasta&tool=labhost
      form: { db: "${database}", id: "${accessions}" }
      format: fasta
      # The reason comes encoded as in an address, with its letters spaced out.
      refused: $.status == `400` && concat('It does not know the id ', replace(match($.raw, 't\+a\+n\+d\+\+i\+d\+%3A([^%]+)'), '+', ''))
    record: &sequence { id: id, title: description, fields: { length: length(sequence), sequence: sequence } }
    unmapped: without($.accessions, [].[id, match(id, '^[^.]+')][])
    probe: { input: { accessions: [NP_056374.2], database: protein }, finds: NP_056374.2 }
  region:
    summary: A stretch of a chromosome or another sequence. Positions count from 1, and include both ends.
    keywords: subsequence bases
    input:
      accession: With its version, which decides the assembly, as NC_000001.11 does.
      start: { help: The first position., type: integer }
      end: { help: The last position., type: integer }
    request: { <<: *fasta, form: { db: nuccore, id: "${accession}", seq_start: "${start}", seq_stop: "${end}" } }
    build: ${match(body[0].description, 'GRC\w+(?:\.p\d+)?') || accession}
    record: *sequence
    probe: { input: { accession: NC_000001.10, start: 2000001, end: 2000025 }, finds: "NC_000001.10:2000001-2000025" }
  find_proteins:
    summary: The accessions of the protein records that match an Entrez query.
    link: https://www.ncbi.nlm.nih.gov/protein/${id}
    input: { query: "Such as HBB[gene] AND human[orgn]." }
    request: { url: "/esearch.fcgi?db=protein&idtype=acc&tool=labhost", query: *term, format: xml, none: *none }
    paging: *paging
    rows: eSearchResult.IdList.Id
    warn: *dropped
    record: { id: "@" }
    probe: { input: { query: "NP_056374[accn]" }, finds: "*" }
