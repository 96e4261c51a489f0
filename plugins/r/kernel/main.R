# Starts IRkernel, with `host`, and with labhost between its statements.

serving_code <- ".labhost_serve()"

start <- function(connection_file, to_python, from_python, parent, own_libraries, seed) {
  list2env(list(to_python = to_python, from_python = from_python, pid = Sys.getpid()), state)
  version <- paste(R.version$major, R.version$minor, sep = ".")
  # Compiled packages fit one platform and one minor version.
  own <- file.path(own_libraries, R.version$platform, sub("\\.\\d+$", "", version))
  dir.create(own, recursive = TRUE, showWarnings = FALSE)
  if (!nzchar(Sys.getenv("RENV_PROJECT"))) .libPaths(c(own, .libPaths()))
  has_kernel <- requireNamespace("IRkernel", quietly = TRUE)
  if (has_kernel) {
    prepare_session(as.integer(seed))
    kernel <- IRkernel:::Kernel$new(connection_file = connection_file)
    # A publisher discards output once its queue is full, unless it has no limit.
    pbdZMQ::zmq.setsockopt(kernel$sockets$iopub, pbdZMQ::ZMQ.SO()$SNDHWM, 0L)
  }
  folders <- normalizePath(c(R.home(), .libPaths()))
  exchange("started", version = version, has_kernel = has_kernel, folders = I(folders))
  if (has_kernel) suspendInterrupts(serve(kernel, as.integer(parent)))
}

# IRkernel's own loop would end R at an interrupt that comes just beside a cell, and outlive Python.
serve <- function(kernel, parent) {
  options(jupyter.in_kernel = TRUE)
  readable <- pbdZMQ::ZMQ.PO()$POLLIN
  while (tools::pskill(parent, 0L)) {
    pbdZMQ::zmq.poll(c(kernel$sockets$shell), readable, 1000L)
    if (bitwAnd(pbdZMQ::zmq.poll.get.revents(1L), readable)) kernel$handle_shell()
  }
}

prepare_session <- function(seed) {
  state$search_path <- attach(NULL, name = "labhost")
  state$search_path$.labhost_serve <- function() invisible(exchange("serve"))
  install_host(state$search_path)
  replace_binding("evaluate", evaluate_cell, parent.env(asNamespace("IRkernel")))
  replace_binding("commandArgs", command_arguments, baseenv())
  set.seed(seed)
}

replace_binding <- function(name, value, home) {
  unlockBinding(name, home)
  assign(name, value, home)
  lockBinding(name, home)
}

# IRkernel puts its own in place before each cell. Its quit() lets the rest of the cell run.
take_over_prompts <- function() {
  asking <- function(is_password) {
    function(prompt = "", ...) exchange("input", prompt = paste(prompt, collapse = ""), password = is_password)
  }
  replace_binding("readline", asking(FALSE), baseenv())
  IRkernel:::add_to_user_searchpath("getPass", asking(TRUE), "getPass")
  for (name in c("quit", "q")) replace_binding(name, end_cell, baseenv())
}

end_cell <- function(save = "default", status = 0L, ...) {
  exchange("quit", status = as.integer(status))
  interrupt_cell()
}

# As Rscript gives them.
command_arguments <- function(trailingOnly = FALSE) { # nolint: object_name_linter.
  script <- as.character(exchange("script"))
  if (trailingOnly) return(script[-1L])
  c("R", sprintf("--file=%s", utils::head(script, 1L)), if (length(script) > 1L) c("--args", script[-1L]))
}
