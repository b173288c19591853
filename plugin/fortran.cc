// Mends gfortran's translation of a function, and builds the trees that the mending needs.

#include "fortran.h"

namespace heddle {

tree assignment(tree target, tree value) {
  return build2(MODIFY_EXPR, void_type_node, target, fold_convert(TREE_TYPE(target), value));
}

tree member(tree object, const char *name) {
  tree field = find_field(TREE_TYPE(object), name);
  return field ? build3(COMPONENT_REF, TREE_TYPE(field), object, field, NULL_TREE) : NULL_TREE;
}

tree bound(tree descriptor, int dimension, const char *name) {
  tree all = member(unshare_expr(descriptor), "dim");
  return member(build4(ARRAY_REF, TREE_TYPE(TREE_TYPE(all)), all, ssize_int(dimension), NULL_TREE, NULL_TREE), name);
}

tree extent(tree descriptor, int dimension) {
  auto read = [&](const char *name) { return fold_convert(ssizetype, bound(descriptor, dimension, name)); };
  return size_binop(PLUS_EXPR, size_binop(MINUS_EXPR, read("ubound"), read("lbound")), ssize_int(1));
}

void add_variable(tree scope, tree variable) {
  DECL_CONTEXT(variable) = current_function_decl;
  DECL_CHAIN(variable) = std::exchange(BIND_EXPR_VARS(scope), variable);
}

// Where a function passes its result, by its own name, to an `intent(out)` argument, gfortran 12 marks the function
// itself as overwritten. A region would then seem to need its code.
static void drop_clobbers_of_function(tree function) {
  auto visit = [](tree *at, int *, void *) {
    if (TREE_CODE(*at) == MODIFY_EXPR && TREE_CODE(TREE_OPERAND(*at, 0)) == FUNCTION_DECL)
      *at = build_empty_stmt(EXPR_LOCATION(*at));
    return NULL_TREE;
  };
  walk_tree_without_duplicates(&DECL_SAVED_TREE(function), visit, nullptr);
}

void prepare_fortran(tree function) {
  drop_clobbers_of_function(function);
  join_split_constructs(function);
  give_private_pointers_targets(function);
  take_copied_addresses(function);
  refuse_private_classes(function);
  // In device code nothing is mapped, so it does not matter where an array lies.
  if (has_attribute(function, "omp declare target")) return;
  auto visit = [](tree *at, int *descends, void *) {
    *descends = !is_compute_construct(*at) && !IS_TYPE_OR_DECL_P(*at);
    if (TREE_CODE(*at) == BIND_EXPR && TREE_CODE(BIND_EXPR_BODY(*at)) == STATEMENT_LIST)
      pass_contiguous_in_place(*at), keep_storage(*at);
    return NULL_TREE;
  };
  walk_tree_without_duplicates(&DECL_SAVED_TREE(function), visit, nullptr);
}

} // namespace heddle
