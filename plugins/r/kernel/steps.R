# Tells Python what each top-level statement reads and changes. A name in angle brackets stands for
# state that no variable holds.

# They may read any variable.
reflective <- c(
  "get", "get0", "mget", "exists", "eval", "evalq", "eval.parent", "source", "sys.source", "ls",
  "objects", "eapply", "globalenv", ".GlobalEnv", "save.image", "as.formula", "reformulate",
  "render", "knit", "rendered"
)
# They look up the names in a string, or in a call that a model has kept.
naming <- c("glue", "str_glue", "save", "formula", "aes_string", "sqldf", "clusterExport")
refitting <- c("update", "step", "stepAIC", "drop1", "add1", "model.frame", "emmeans", "boot")
attaching <- c("library", "require", "suppressPackageStartupMessages")
setting <- paste0(
  "^(options|setwd|Sys\\.set.*|\\.libPaths|RNGkind|palette|plan|attach|detach|library|require",
  "|theme_(set|update|replace)|update_.*_defaults|register.*",
  "|set(Class|Generic|Method|RefClass|Validity|As|ClassUnion|OldClass))$"
)
copying_screen <- c("dev.copy", "dev.copy2pdf", "dev.print", "recordPlot", "savePlot")

# By variable, the objects that it shares with any other that holds them.
shared_by <- new.env()

variable_names <- function() setdiff(names(globalenv()), c(".Random.seed", ".Last.value"))

# Adds what the functions and formulas in reach would do, as they are now.
followed <- function(effects) {
  known <- variable_names()
  effects$shared <- effects$tables <- done <- character()
  while (length(waiting <- setdiff(intersect(names_used(effects, known), known), done)) > 0L) {
    done <- c(done, waiting)
    for (value in Filter(may_lead_on, settled_in(globalenv(), waiting))) {
      effects <- with_reach(effects, reach_of(value, any(refitting %in% effects$calls)))
    }
  }
  effects$reads <- union(intersect(names_used(effects, known), known), effects$alters)
  effects
}

with_reach <- function(effects, reach) {
  for (kind in c("shared", "tables")) effects[[kind]] <- union(effects[[kind]], reach[[kind]])
  for (inner in reach$effects) {
    for (kind in c("reads", "stores", "calls", "texts")) {
      effects[[kind]] <- union(effects[[kind]], inner[[kind]])
    }
  }
  effects
}

names_used <- function(effects, known) {
  if (any(reflective %in% c(effects$calls, setdiff(effects$reads, known)))) return(known)
  texts <- effects$texts
  if (any(naming %in% effects$calls)) {
    return(c(effects$reads, unlist(strsplit(texts, "[^[:alnum:]._]+"))))
  }
  # As in do.call("name", ...).
  c(effects$reads, names(Filter(is.function, settled_in(globalenv(), intersect(texts, known)))))
}

surroundings <- function() {
  list(
    seed = globalenv()$.Random.seed,
    search = search(),
    is_redirected = grDevices::dev.cur() > 1L && grDevices::dev.cur() != state$screen ||
      sink.number() > state$sinks,
    plot = if (isNamespaceLoaded("ggplot2")) ggplot2::last_plot()
  )
}

# Returns what the step reads.
begin_step <- function(effects) {
  effects <- followed(effects)
  state$effects <- effects
  state$before <- surroundings()
  state$names <- variable_names()
  # Holding a value that is changed in part would have R copy it.
  state$held <- settled_in(globalenv(), setdiff(state$names, effects$alters))
  hidden <- c(
    "<settings>",
    if (state$before$is_redirected) "<device>",
    if (uses_last_plot(effects)) "<plot>",
    if (any(copying_screen %in% effects$calls)) "<screen>"
  )
  I(c(effects$reads, hidden))
}

uses_last_plot <- function(effects) {
  is_given <- any(vapply(settled_in(globalenv(), intersect(effects$reads, state$names)), inherits, NA, "gg"))
  "last_plot" %in% effects$calls || "ggsave" %in% effects$calls && !is_given
}

end_step <- function(has_failed) {
  effects <- state$effects
  names <- variable_names()
  now <- settled_in(globalenv(), intersect(names(state$held), names))
  is_same <- vapply(names(now), function(it) rlang::is_reference(now[[it]], state$held[[it]]), NA)
  is_sure <- if (has_failed) character() else c(effects$surely, effects$alters)
  binds <- intersect(c(setdiff(names, state$names), names(now)[!is_same], is_sure), names)
  # Letting go of them one by one tells R that they are no longer shared.
  now[] <- state$held[] <- list(NULL)

  for (name in binds) note_shared(name)
  maybe <- c(if (!has_failed) c(effects$binds, effects$stores), effects$alters, sharers_of(effects))
  hidden <- hidden_effects(effects, binds)
  lapply(list(
    reads = hidden$reads,
    binds = c(binds, hidden$binds),
    changes = c(setdiff(intersect(maybe, names), binds), hidden$changes),
    deletes = setdiff(state$names, names),
    files = files_among(effects$texts)
  ), function(names) I(as.character(names)))
}

# For a system on which what R opens cannot be seen.
files_among <- function(texts) {
  short <- utils::head(texts[!is.na(texts) & nchar(texts, "bytes") < 1000L], 100L)
  normalizePath(short[utils::file_test("-f", short)])
}

note_shared <- function(name) {
  value <- Filter(may_lead_on, settled_in(globalenv(), name))
  reach <- if (length(value) > 0L) reach_of(value[[1L]])
  shared_by[[name]] <- c(reach$shared, reach$tables)
}

# Any use of an environment or a connection may change it. A data.table's own verbs say so.
sharers_of <- function(effects) {
  is_by_reference <- any(grepl("^(:=|let|set[a-zA-Z]*)$", effects$calls))
  touched <- c(effects$shared, if (is_by_reference) effects$tables)
  made_table <- if ("setDT" %in% effects$calls) effects$reads
  if (length(touched) == 0L) return(made_table)
  c(made_table, Filter(function(name) any(shared_by[[name]] %in% touched), names(shared_by)))
}

hidden_effects <- function(effects, binds) {
  before <- state$before
  after <- surroundings()
  has_drawn <- !identical(before$seed, after$seed)
  is_seeded <- identical(effects$calls[1L], "set.seed")
  is_setting <- any(grepl(setting, effects$calls)) || !identical(before$search, after$search) ||
    any(vapply(binds, is_method, NA))
  list(
    reads = "<seed>"[has_drawn & !is_seeded],
    binds = c("<seed>", "<device>", "<plot>")[c(
      has_drawn | is_seeded,
      before$is_redirected | after$is_redirected,
      !rlang::is_reference(before$plot, after$plot)
    )],
    changes = "<settings>"[is_setting]
  )
}

# A method is called by a name that no statement spells out.
is_method <- function(name) {
  if (!grepl(".", name, fixed = TRUE)) return(FALSE)
  is_function <- any(vapply(settled_in(globalenv(), name), is.function, NA))
  is_function && isTRUE(try(utils::isS3method(name, envir = globalenv()), silent = TRUE))
}
