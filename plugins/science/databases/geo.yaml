# yaml-language-server: $schema=../connector.schema.json
id: geo
source: NCBI GEO
summary: Series of gene expression and other functional genomics data. A query is words, or Entrez syntax such as "Mus musculus"[ORGN].
domain: expression
type: series
licence: Public domain; submitters may hold rights
cite: "Clough E et al. NCBI GEO: 23-year update. Nucleic Acids Res (2024). doi:10.1093/nar/gkad965"
base: https://eutils.ncbi.nlm.nih.gov/entrez/eutils
like: pubmed
link: https://www.ncbi.nlm.nih.gov/geo/query/acc.cgi?acc=${id}
ids: { pattern: 'G(?:SE|SM|PL|DS)\d{1,8}', case: upper }
operations:
  search:
    keywords: dataset RNA-seq microarray experiment
    input: { kind: { help: What to find., choices: [gse, gsm, gpl, gds], default: gse } }
    request:
      url: &search /esearch.fcgi?db=gds&retmode=json&tool=labhost
      query: { term: "(${query}) AND ${kind}[ETYP]", retstart: "${page.offset}", retmax: "${page.size}" }
    paging: &paging { by: offset, size: 100, total: esearchresult.count }
    rows: esearchresult.idlist
    warn: concat('NCBI does not know ', join(', ', esearchresult.errorlist.*[]), ', and left it out.')
    probe: { input: { query: "GSE93374[ACCN]" }, finds: GSE93374 }
  fetch:
    keywords: accession
    batch: 100
    request:
      url: &summary /esummary.fcgi?db=gds&retmode=json&tool=labhost
      # A uid is an accession's number, with its kind in the hundred millions.
      query:
        id: "${map(&(number(@) || number(@[3:]) + `100000000` * (starts_with(@, 'GSE') ? `2` : starts_with(@, 'GSM') ? `3` : starts_with(@, 'GPL') ? `1` : `0`)), ids)}"
    rows: &rows result.* | [?accession]
    record:
      id: accession
      title: title
      aliases: uid
      fields:
        {
          organism: taxon,
          summary: summary,
          experiment_type: gdstype,
          sample_count: n_samples,
          date: pdat,
          ftp: ftplink,
        }
      optional:
        {
          platforms: "split(gpl, ';')[].concat('GPL', @)",
          pmids: pubmedids,
          bioproject: bioproject,
          file_types: suppfile,
        }
    probe: { finds: GSE93374 }
  samples:
    summary: The samples in a series.
    type: sample
    input: &series { series: { help: Such as GSE93374., pattern: 'GSE\d{1,8}' } }
    request:
      &one {
        url: *summary,
        query: { id: "${number(series[3:]) + `200000000`}" },
        unknown: "result && !(result.* | [?accession])",
      }
    rows: result.*.samples[]
    record: { id: accession, title: title }
    probe: { input: { series: GSE93374 }, finds: GSM2452126 }
  raw_data:
    summary: The BioProject and SRA study that hold the raw reads of a series. ena.runs lists their files.
    type: project
    input: *series
    link: https://www.ncbi.nlm.nih.gov/bioproject/${id}
    request: *one
    rows: result.* | [?bioproject]
    record: { id: bioproject, title: title, optional: { sra: "extrelations[?relationtype == 'SRA'].targetobject" } }
    probe: { input: { series: GSE93374 }, finds: PRJNA360829 }
