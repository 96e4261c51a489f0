# yaml-language-server: $schema=../connector.schema.json
id: dbsnp
source: NCBI dbSNP
summary: Human short variants, by rsID. A query is Entrez syntax such as HBB[gene] AND pathogenic[clin].
domain: variants
type: variant
licence: Public domain
cite: "Sherry ST et al. dbSNP: the NCBI database of genetic variation. Nucleic Acids Res (2001). doi:10.1093/nar/29.1.308"
base: https://eutils.ncbi.nlm.nih.gov/entrez/eutils
like: pubmed
link: https://www.ncbi.nlm.nih.gov/snp/${id}
ids: { pattern: '(?:rs)?([1-9]\d{0,11})' }
release: result.* | [?upd_build].upd_build | max(@)
operations:
  search:
    keywords: SNP rsID
    request:
      url: /esearch.fcgi?db=snp&retmode=json&tool=labhost
      query: { term: "${query}", retstart: "${page.offset}", retmax: "${page.size}" }
    paging: { by: offset, size: 200, total: esearchresult.count }
    rows: esearchresult.idlist
    warn: concat('NCBI does not know ', join(', ', esearchresult.errorlist.*[]), ', and left it out.')
    probe: { input: { query: "334[uid]" }, finds: rs334 }
  fetch:
    keywords: SNP rsID
    batch: 200
    request: { url: &summary "/esummary.fcgi?db=snp&retmode=json&tool=labhost", query: { id: "${ids}" } }
    rows: &rows result.* | [?snp_id]
    build: GRCh38
    record:
      id: &id concat('rs', snp_id)
      aliases: uid
      former_ids: number(uid) != snp_id && uid
      fields:
        { position: chrpos, spdi: "split(spdi, ',')", variant_class: snp_class, consequences: "split(fxn_class, ',')" }
      optional: { genes: "genes[].name", clinical_significance: "split(clinical_significance, ',')" }
    probe: { finds: "334" }
  frequencies:
    summary: The minor allele frequency of a variant in each population study.
    keywords: common rare MAF SNP rsID
    type: frequency
    link: https://www.ncbi.nlm.nih.gov/snp/${rsid}
    input: { rsid: { help: Such as rs334., pattern: 'rs\d+' } }
    request: { url: *summary, query: { id: "${rsid[2:]}" }, unknown: "result && !(result.* | [?snp_id])" }
    rows: result.*.global_mafs[]
    record:
      id: study
      fields:
        allele: match(freq, '^[^=]*')
        frequency: number(match(freq, '=([\d.]+)'))
        allele_count: number(match(freq, '/(\d+)'))
    probe: { input: { rsid: rs334 }, finds: "*" }
  positions:
    summary: The current rsID of each of many, with its position on both human assemblies.
    keywords: merged coordinates liftover hg19 hg38 SNP
    input: { rsids: { help: Such as rs334., type: list, pattern: 'rs\d+' } }
    batch: 200
    request: { url: *summary, query: { id: "${map(&@[2:], rsids)}" } }
    rows: *rows
    build: GRCh38 and GRCh37, as each field says
    record: { id: *id, asked: "concat('rs', uid)", fields: { grch38: chrpos, grch37: chrpos_prev_assm } }
    probe: { input: { rsids: [rs334] }, finds: rs334 }
