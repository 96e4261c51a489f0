# `host`, whose members are looked up in Python's when they are first used.

members <- new.env()

member_at <- function(path) {
  key <- paste(c("host", path), collapse = "$")
  if (is.null(members[[key]])) {
    facts <- exchange("describe", path = I(path))
    made <- if (facts$is_function) function_for(path, facts$parameters) else list()
    members[[key]] <- structure(made, path = path, class = "labhost_member")
  }
  members[[key]]
}

function_for <- function(path, parameters) {
  made <- function() NULL
  parameters <- as.character(parameters)
  formals(made) <- stats::setNames(rep(alist(none = ), length(parameters)), parameters) # nolint
  more <- if ("..." %in% parameters) quote(list(...))
  named <- setdiff(parameters, "...")
  body(made) <- bquote(call_host(.(path), .(named), environment(), .(more)))
  made
}

call_host <- function(path, parameters, frame, more) {
  given <- list()
  for (name in parameters) {
    if (!eval(call("missing", as.name(name)), frame)) given[name] <- list(frame[[name]])
  }
  given <- c(given, more)
  for (at in seq_along(given)) {
    name <- if (isTRUE(nzchar(names(given)[at]))) names(given)[[at]] else sprintf("..%d", at)
    given[at] <- list(plain(given[[at]], name))
  }
  exchange("call", path = path, arguments = given)
}

facts_of <- function(member) exchange("describe", path = I(as.character(attr(member, "path"))))

print_member <- function(x, ...) {
  cat(facts_of(x)$help, "\n", sep = "")
  invisible(x)
}

# `help` and `?` take a topic's name, and would not look at what an expression gives.
helping <- function(usual) {
  function(...) {
    asked <- sys.call()
    if (length(asked) == 2L && grepl("^host($|\\$)", deparse(asked[[2L]])[[1L]])) {
      topic <- eval(asked[[2L]], parent.frame())
      if (inherits(topic, "labhost_member")) return(print_member(topic))
    }
    asked[[1L]] <- usual
    eval(asked, parent.frame())
  }
}

install_host <- function(into) {
  below <- function(x, name) member_at(c(attr(x, "path"), name))
  names_in <- function(x, pattern = "") grep(pattern, as.character(facts_of(x)$members), value = TRUE)
  methods <- list(`$` = below, `[[` = below, print = print_member, names = names_in)
  for (generic in names(methods)) registerS3method(generic, "labhost_member", methods[[generic]])
  registerS3method(".DollarNames", "labhost_member", names_in, asNamespace("utils"))
  as_text <- function(obj, ...) facts_of(obj)$help
  registerS3method("repr_text", "labhost_member", as_text, asNamespace("repr"))
  into$host <- structure(list(), class = "labhost_member")
  into$help <- helping(quote(utils::help))
  into$`?` <- helping(quote(utils::`?`))
}
