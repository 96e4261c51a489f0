# Talks to the Python kernel that started this one, over two pipes, in R's own serialization.

state <- new.env()

# The pipes are opened each time, so that closeAllConnections() cannot take them.
round_trip <- function(message) {
  bytes <- serialize(message, NULL, xdr = FALSE, version = 2L)
  out <- file(state$to_python, "wb", raw = TRUE)
  writeBin(as.double(length(bytes)), out)
  writeBin(bytes, out)
  close(out)
  reply <- file(state$from_python, "rb", raw = TRUE)
  on.exit(close(reply))
  unserialize(reply)
}

# Python may put questions before it replies. An interrupt in the middle of a message would leave
# the two out of step, so it waits for the reply, which Python then gives at once.
exchange <- function(topic, ...) {
  if (Sys.getpid() != state$pid) {
    stop(host_error("A forked worker cannot call host. Call it before or after.", "unavailable"))
  }
  reply <- suspendInterrupts(converse(list(topic = topic, ...)))
  if (isTRUE(reply$is_interrupted)) interrupt_cell()
  if (!is.null(reply$error)) stop(host_error(reply$error$message, reply$error$code))
  reply$value
}

converse <- function(message) {
  reply <- round_trip(message)
  while (!is.null(reply$question)) {
    reply <- round_trip(c(list(topic = "answer"), answer(reply$question, reply$arguments)))
  }
  reply
}

answer <- function(question, arguments) {
  tryCatch(
    allowInterrupts(list(value = do.call(questions[[question]], as.list(arguments), quote = TRUE))),
    error = function(error) list(error = conditionMessage(error)),
    interrupt = function(...) list(is_interrupted = TRUE)
  )
}

forget_interrupt <- function() tryCatch(allowInterrupts(Sys.sleep(0)), interrupt = identity)

interrupt_cell <- function() {
  forget_interrupt()
  signalCondition(structure(list(), class = c("interrupt", "condition")))
}

host_error <- function(message, code) {
  classes <- c(paste0("HostError_", code), "HostError", "error", "condition")
  structure(list(message = sprintf("[%s] %s", code, message), code = code), class = classes)
}

meaningful <- c("names", "dim", "dimnames", "levels", "class", "tzone", "units", "row.names")

# Only what Python can read. Anything else is refused, with the place where it was found.
plain <- function(value, place) {
  if (inherits(value, "POSIXlt")) value <- as.POSIXct(value)
  if (isS4(value) && methods::is(value, "DataFrame")) value <- methods::as(value, "data.frame")
  kinds <- c("NULL", "logical", "integer", "double", "character", "list")
  if (!typeof(value) %in% kinds) {
    reason <- sprintf('"%s" is of class %s, which cannot leave R.', place, class(value)[[1L]])
    stop(host_error(paste(reason, "Make it a vector, a list or a data frame."), "invalid_input"))
  }
  for (name in setdiff(names(attributes(value)), meaningful)) attr(value, name) <- NULL
  if (is.list(value)) plain_list(value, place) else value
}

plain_list <- function(value, place) {
  kept <- attributes(value)
  items <- unclass(value)
  places <- if (is.null(kept$names)) sprintf("[[%d]]", seq_along(items)) else paste0("$", kept$names)
  items <- lapply(seq_along(items), function(at) plain(items[[at]], paste0(place, places[[at]])))
  attributes(items) <- kept
  items
}
