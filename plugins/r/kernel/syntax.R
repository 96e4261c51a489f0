# What a statement's text says that it may read, bind and change.

assigners <- c("<-", "=", "<<-")

# `bound` are names that are sure to have a value of the code's own by then.
effects_of <- function(code, bound = character()) {
  found <- new.env()
  for (kind in c("reads", "binds", "alters", "stores", "calls", "texts")) found[[kind]] <- character()
  for (expression in code) bound <- visit(expression, bound, found)
  found$surely <- bound
  as.list(found)
}

effects_of_function <- function(made) {
  effects <- effects_of(list(call("function", formals(made), body(made))))
  effects$binds <- effects$alters <- character()
  effects
}

add <- function(found, kind, names) found[[kind]] <- unique(c(found[[kind]], names))

# Goes through code in the order in which it runs, and returns what is then sure to be bound.
visit <- function(node, bound, found) {
  if (is.name(node)) add(found, "reads", setdiff(as.character(node), c(bound, "")))
  if (is.character(node)) add(found, "texts", node)
  if (!is.call(node)) return(bound)
  callee <- callee_of(node)
  add(found, "calls", callee)
  # A function is looked up past any variable of its name that is none.
  if (is.name(node[[1L]])) add(found, "reads", callee) else visit(node[[1L]], bound, found)
  visitor <- if (callee %in% assigners) visit_assignment else visitors[[callee]]
  if (is.null(visitor)) visit_each(as.list(node)[-1L], bound, found) else visitor(node, bound, found)
}

callee_of <- function(node) {
  callee <- node[[1L]]
  if (is.call(callee) && deparse(callee[[1L]])[[1L]] %in% c("::", ":::")) callee <- callee[[3L]]
  if (is.name(callee) || is.character(callee)) as.character(callee) else "("
}

# An argument may never be evaluated, or somewhere else, so what it binds is not sure.
visit_each <- function(nodes, bound, found) {
  for (at in seq_along(nodes)) visit(nodes[[at]], bound, found)
  bound
}

visit_assignment <- function(node, bound, found) {
  bound <- visit(node[[3L]], bound, found)
  target <- node[[2L]]
  is_part <- is.call(target)
  if (is_part) visit(target, bound, found)
  while (is.call(target) && length(target) > 1L) {
    add(found, "reads", paste0(callee_of(target), "<-"))
    target <- target[[2L]]
  }
  name <- as.character(target)[1L]
  if (identical(node[[1L]], quote(`<<-`))) {
    add(found, "stores", name)
    return(bound)
  }
  add(found, if (is_part && !name %in% bound) "alters" else "binds", name)
  if (is_part) bound else union(bound, name)
}

visit_function <- function(node, bound, found) {
  outer <- mget(c("binds", "alters"), found)
  visit_each(c(as.list(node[[2L]]), list(node[[3L]])), union(bound, names(node[[2L]])), found)
  list2env(outer, found)
  bound
}

visit_owner <- function(node, bound, found) visit_each(list(node[[2L]]), bound, found)

visitors <- list(
  `{` = function(node, bound, found) {
    for (each in as.list(node)[-1L]) bound <- visit(each, bound, found)
    bound
  },
  `if` = function(node, bound, found) {
    bound <- visit(node[[2L]], bound, found)
    taken <- visit(node[[3L]], bound, found)
    if (length(node) > 3L) intersect(taken, visit(node[[4L]], bound, found)) else bound
  },
  `for` = function(node, bound, found) {
    visit(node[[3L]], bound, found)
    add(found, "binds", as.character(node[[2L]]))
    visit(node[[4L]], union(bound, as.character(node[[2L]])), found)
    bound
  },
  `function` = visit_function,
  `$` = visit_owner,
  `@` = visit_owner,
  `::` = function(node, bound, found) bound,
  `:::` = function(node, bound, found) bound
)
