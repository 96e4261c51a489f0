# yaml-language-server: $schema=../connector.schema.json
id: ena
source: European Nucleotide Archive
summary: Sequencing runs, with their files. A query is words in a study's title.
domain: genomics
type: run
licence: INSDC data is free to reuse
cite: "O'Cathail C et al. The European Nucleotide Archive in 2024. Nucleic Acids Res (2025). doi:10.1093/nar/gkae975"
base: https://www.ebi.ac.uk/ena/portal/api
rate: 5
link: https://www.ebi.ac.uk/ena/browser/view/${id}
ids: { pattern: '[SED]RR\d+', case: upper }
operations:
  search:
    keywords: SRA reads
    input: { taxon_id: { help: Only this taxon and those below it., type: integer, optional: true } }
    request:
      url: /search?result=read_run&format=json&limit=1000
      query:
        query: ${join(' AND ', [concat('study_title=', quote(concat('*', query, '*'))), concat('tax_tree(', taxon_id, ')')])}
        fields: &fields run_accession,experiment_title,study_accession,sample_accession,scientific_name,library_strategy,library_layout,instrument_model,read_count,fastq_ftp,fastq_md5
      none: 204
    warn: length(@) == `1000` && 'ENA has more runs than the 1,000 that are read. Narrow the search.'
    record: &run
      id: run_accession
      title: experiment_title
      fields:
        study: study_accession
        sample: sample_accession
        organism: scientific_name
        strategy: library_strategy
        layout: library_layout
        instrument: instrument_model
        reads: number(read_count)
      optional: &fastq { fastq: "split(fastq_ftp, ';')[].concat('https://', @)", md5: "split(fastq_md5, ';')" }
    probe: { input: { query: arcuate hypothalamus }, finds: "*" }
  fetch:
    keywords: SRA accession
    batch: 100
    request:
      {
        url: "/search?result=read_run&format=json&limit=0",
        query: { includeAccessions: "${ids}", fields: *fields },
        none: 204,
      }
    record: *run
    probe: { finds: DRR002116 }
  runs:
    summary: The runs of a sequencing study, a sample or an experiment, with where to download their FASTQ files.
    keywords: SRA BioProject raw reads
    input: &accession { accession: Such as PRJNA360829 or SRP096361. }
    request:
      {
        url: "/filereport?result=read_run&format=json&limit=0",
        query: { accession: "${accession}", fields: *fields },
        none: 204,
      }
    record: *run
    probe: { input: { accession: DRR002116 }, finds: DRR002116 }
  files:
    summary: The sizes and checksums of the files of each run, as submitted and as FASTQ.
    input: *accession
    request: { url: "/filereport?result=read_run", query: { accession: "${accession}" }, format: tsv, none: 204 }
    record:
      id: run_accession
      optional:
        <<: *fastq
        bytes: split(fastq_bytes, ';')[].number(@)
        submitted: split(submitted_ftp, ';')[].concat('https://', @)
    probe: { input: { accession: ERR2534072 }, finds: ERR2534072 }
