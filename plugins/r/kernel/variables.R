# Answers Python's questions about variables.

max_sampled <- 2000L

# Values that Python holds on to, by number.
handles <- new.env()

hold <- function(value) {
  state$last_handle <- max(0L, state$last_handle) + 1L
  handles[[as.character(state$last_handle)]] <- value
  state$last_handle
}

held <- function(handle) handles[[as.character(handle)]]

describe_variable <- function(name, value) {
  is_plain <- is.atomic(value) && !is.null(value)
  list(
    name = name,
    type = class(value)[[1L]],
    dtype = if (is_plain) typeof(value),
    shape = if (is.array(value) || is.data.frame(value)) I(dim(value)),
    length = if (is_plain || is.list(value)) length(unclass(value)),
    preview = if (is_plain) strtrim(toString(format(utils::head(as.vector(value), 6L))), 200L)
  )
}

# A short name for a value's content. It ends in "~" if a part was left out.
digest_of <- function(value) {
  budget <- new.env()
  budget$objects <- max_objects
  outline <- outline_of(value, budget)
  paste0(digest::digest(outline, "xxhash64"), if (isTRUE(budget$is_partial)) "~")
}

outline_of <- function(value, budget) {
  budget$objects <- budget$objects - 1L
  if (is.function(value) || is.language(value)) return(typeof(value))
  is_whole <- budget$objects > 0L && (is.null(value) || is.atomic(value) || is.list(value))
  if (!is_whole) {
    budget$is_partial <- TRUE
    return(class(value)[[1L]])
  }
  count <- length(unclass(value))
  if (count > max_sampled) budget$is_partial <- TRUE
  items <- .subset(value, seq.int(1L, by = count %/% max_sampled + 1L, length.out = min(count, max_sampled)))
  list(class(value), attr(value, "dim"), attr(value, "levels"), count, outline_items(items, budget))
}

outline_items <- function(items, budget) {
  if (is.list(items)) lapply(items, outline_of, budget) else c(unclass(items))
}

# What the statement shows has been shown before.
run_again <- function(code) {
  grDevices::pdf(NULL)
  screen <- grDevices::dev.cur()
  on.exit(grDevices::dev.off(screen))
  expressions <- parse(text = code, keep.source = FALSE)
  utils::capture.output(suppressWarnings(suppressMessages(invisible(eval(expressions, globalenv())))))
  NULL
}

variable <- function(name) {
  if (!exists(name, globalenv(), inherits = FALSE)) stop(sprintf('R has no variable "%s".', name))
  globalenv()[[name]]
}

# These two are no work of the statement that may be waiting for them.
remove_variable <- function(name) {
  rm(list = name, envir = globalenv())
  state$held[name] <- NULL
  state$names <- setdiff(state$names, name)
  NULL
}

set_variable <- function(name, value) {
  assign(name, value, globalenv())
  if (isTRUE(state$is_open)) state$held[name] <- list(value)
  state$names <- union(state$names, name)
  note_shared(name)
  NULL
}

questions <- list(
  names = function() I(variable_names()),
  list = function() {
    values <- settled_in(globalenv(), ls(globalenv()))
    unname(Map(describe_variable, names(values), values))
  },
  digests = function(names) {
    lapply(settled_in(globalenv(), intersect(as.character(names), variable_names())), digest_of)
  },
  give = function(name) plain(variable(name), name),
  take = set_variable,
  hold = function(name) hold(variable(name)),
  bind = function(name, handle) set_variable(name, held(handle)),
  remove = remove_variable,
  release = function() rm(list = names(handles), envir = handles),
  is_data = function(handle) {
    # A connection or a pointer would come back as one that leads nowhere.
    value <- held(handle)
    !is.function(value) && !inherits(value, "connection") && typeof(value) != "externalptr"
  },
  size = function(handle) as.double(utils::object.size(held(handle))),
  save = function(handle) serialize(held(handle), NULL, xdr = FALSE),
  load = function(bytes) hold(unserialize(bytes)),
  run_again = run_again,
  installed = function(names) packages_among(as.character(names)),
  add_library = function(path) {
    .libPaths(c(.libPaths()[[1L]], path, .libPaths()))
    NULL
  }
)
