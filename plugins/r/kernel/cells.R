# Follows a cell as IRkernel evaluates it, statement by statement.

# After this many quick turns with no file, a loop runs as if nothing were following it.
quiet_turns <- 100L
quick_seconds <- 0.001

# It takes the place of evaluate() in IRkernel.
evaluate_cell <- function(input, ..., output_handler) {
  # One that came too late for the last cell. Python repeats one that came too early for this.
  forget_interrupt()
  # IRkernel also evaluates a line of its own, to count the frames that a traceback leaves out.
  if (!"envir" %in% names(list(...)) || input == serving_code) {
    return(suspendInterrupts(evaluate::evaluate(input, ..., output_handler = output_handler)))
  }
  take_over_prompts()
  state$screen <- NULL
  on.exit(suspendInterrupts(finish_cell()))
  show_error <- output_handler$error
  output_handler$source <- function(source) suspendInterrupts(next_statement(source$src))
  output_handler$error <- function(error) {
    state$has_failed <- TRUE
    show_error(error)
  }
  return(allowInterrupts(evaluate::evaluate(one_per_line(input), ..., output_handler = output_handler)))
}

# evaluate() takes `a; b` for one statement.
one_per_line <- function(code) {
  if (!grepl(";", code, fixed = TRUE)) return(code)
  parsed <- function(text, ...) tryCatch(parse(text = text, ...), error = function(error) NULL)
  lines <- unlist(lapply(attr(parsed(code, keep.source = TRUE), "srcref"), as.character))
  is_same <- length(lines) > 0L && identical(parsed(lines, keep.source = FALSE), parsed(code, keep.source = FALSE))
  if (is_same) paste(lines, collapse = "\n") else code
}

# A fault here must not fail the user's code, nor pass for a whole record.
or_fault <- function(work) {
  tryCatch(work, error = function(error) {
    state$has_fault <- TRUE
    NULL
  })
}

next_statement <- function(text) {
  code <- tryCatch(parse(text = text, keep.source = FALSE), error = function(error) NULL)
  if (length(code) == 0L) return(invisible())
  end_statement()
  if (is.null(state$screen)) list2env(list(screen = grDevices::dev.cur(), sinks = sink.number()), state)
  is_loop <- length(code) == 1L && is.call(code[[1L]]) && identical(code[[1L]][[1L]], quote(`for`))
  effects <- or_fault(statement_effects(if (is_loop) list(code[[1L]][[3L]]) else code))
  is_import <- length(effects$calls) > 0L && all(effects$calls %in% attaching)
  exchange("begin", code = trimws(text), reads = or_fault(begin_step(effects)), is_import = is_import)
  state$is_open <- TRUE
  state$has_failed <- FALSE
  if (is_loop) state$search_path$`for` <- follow_loop
  invisible()
}

# The body of a function that is only defined here is left for whoever calls it.
statement_effects <- function(code) {
  effects_of(lapply(code, function(node) {
    is_assignment <- is.call(node) && callee_of(node) %in% assigners
    if (is_assignment && is.call(node[[3L]]) && callee_of(node[[3L]]) == "function") node[[3L]] <- NA
    node
  }))
}

step_facts <- function() {
  facts <- or_fault(end_step(state$has_failed))
  facts$has_fault <- isTRUE(state$has_fault)
  state$has_fault <- FALSE
  facts
}

end_statement <- function() {
  if (!isTRUE(state$is_open)) return()
  state$is_open <- FALSE
  exchange("end", facts = step_facts(), has_failed = state$has_failed)
}

finish_cell <- function() {
  suppressWarnings(rm("for", envir = state$search_path))
  end_statement()
  loaded <- sort(loadedNamespaces())
  exchange("finish", packages = if (!identical(loaded, state$loaded)) packages_among(loaded))
  state$loaded <- loaded
}

# For one top-level loop, it stands in for `for`, so that each turn that uses files is a step.
follow_loop <- function(variable, values, body) {
  rm("for", envir = state$search_path)
  expr <- sys.call()
  turn <- turns_of(as.character(expr[[2L]]), expr[[4L]])
  expr[[4L]] <- bquote({
    if (.(state)$follows_turns) .(turn)()
    .(expr[[4L]])
  })
  state$follows_turns <- TRUE
  eval(expr, globalenv())
}

turns_of <- function(variable, body) {
  effects <- or_fault(effects_of(list(body), variable))
  effects$surely <- variable
  count <- 0L
  since <- 0
  function() {
    if (count == 0L || exchange("has_used_files")) {
      suspendInterrupts(exchange("turn", facts = step_facts(), reads = or_fault(begin_step(effects))))
      count <<- 0L
    }
    if (count %% quiet_turns == 0L) {
      now <- proc.time()[["elapsed"]]
      state$follows_turns <- count == 0L || now - since > quiet_turns * quick_seconds
      since <<- now
    }
    count <<- count + 1L
  }
}

packages_among <- function(names) {
  found <- lapply(names, function(name) {
    folder <- find.package(name, quiet = TRUE)
    if (length(folder) == 0L) return(NULL)
    about <- as.list(readRDS(file.path(folder, "Meta", "package.rds"))$DESCRIPTION)
    source <- if (identical(about$Repository, "CRAN")) "cran" else "local"
    if (source == "local" && !is.null(about$biocViews)) source <- "bioconductor"
    if (!identical(about$Priority, "base")) list(name = name, version = about$Version, source = source)
  })
  Filter(Negate(is.null), found)
}
