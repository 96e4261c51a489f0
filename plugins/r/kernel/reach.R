# What a value leads to: the globals that its functions and formulas read, and the objects in it
# that can be changed in place. All else in R is copied when it is changed.

max_objects <- 1000L

# With `follows_calls`, the call that a fitted model keeps is taken to run again.
reach_of <- function(value, follows_calls = FALSE) {
  found <- new.env()
  found$effects <- list()
  found$shared <- found$tables <- found$seen <- character()
  found$follows_calls <- follows_calls || is.language(value)
  waiting <- list(value)
  at <- 0L
  while (at < min(length(waiting), max_objects)) {
    at <- at + 1L
    waiting <- c(waiting, Filter(may_lead_on, parts_of(waiting[[at]], found)))
  }
  as.list(found)
}

may_lead_on <- function(value) !is.atomic(value) || inherits(value, "connection")

parts_of <- function(value, found) {
  if (inherits(value, "connection")) add(found, "shared", paste("connection", as.integer(value)))
  if (inherits(value, "data.table")) add(found, "tables", rlang::obj_address(value))
  parts <- switch(typeof(value),
    list = unclass(value),
    closure = parts_of_function(value, found),
    environment = parts_of_environment(value, found),
    externalptr = add(found, "shared", rlang::obj_address(value)),
    language = ,
    symbol = ,
    expression = note_code(value, found),
    S4 = ,
    object = attributes(value)
  )
  if (is.list(parts)) unname(parts[seq_len(min(length(parts), max_objects))]) else list()
}

note_code <- function(code, found) {
  if (found$follows_calls || inherits(code, "formula")) {
    found$effects <- c(found$effects, list(effects_of(as.expression(unclass(code)))))
  }
  NULL
}

parts_of_function <- function(made, found) {
  home <- environment(made)
  if (isNamespace(home) || inherits(made, "labhost_member")) return(NULL)
  effects <- effects_of_function(made)
  if (identical(topenv(home), globalenv())) found$effects <- c(found$effects, list(effects))
  if (!is_own_environment(home)) return(NULL)
  if (length(effects$stores) > 0L) add(found, "shared", rlang::obj_address(home))
  values_in(home, found, intersect(effects$reads, names(home)))
}

parts_of_environment <- function(value, found) {
  # A plot's layers look like objects with state, and hold only settings and formulas.
  if (inherits(value, "ggproto")) return(values_in(value, found, intersect("mapping", names(value))))
  if (!is_own_environment(value)) return(NULL)
  add(found, "shared", rlang::obj_address(value))
  values_in(value, found, names(value))
}

is_own_environment <- function(value) !nzchar(environmentName(value))

values_in <- function(home, found, names) {
  keys <- sprintf("%s %s", rlang::obj_address(home), names)
  names <- names[!keys %in% found$seen]
  add(found, "seen", keys)
  settled_in(home, utils::head(setdiff(names, "..."), max_objects))
}

# Looking at a promise or an active binding would run its code.
settled_in <- function(home, names) {
  is_unsettled <- rlang::env_binding_are_lazy(home, names) | rlang::env_binding_are_active(home, names)
  Filter(Negate(rlang::is_missing), mget(names[!is_unsettled], home))
}
