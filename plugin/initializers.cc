// Finds the C++ code that constructs `declare target` variables, so that the device can run it too.
//
// From GCC 15 on it is a function of its own. Earlier ones put the code for all of a file's variables in one function,
// where a statement has the location of its variable, assigns to it or constructs it. The code is wrapped in a scope,
// by which it is known after gimplification.

#include "heddle.h"

namespace heddle {

static std::set<tree> initializer_scopes;

static void wrap(tree *statement) {
  tree scope = keep(make_node(BLOCK));
  initializer_scopes.insert(scope);
  *statement = build3(BIND_EXPR, void_type_node, NULL_TREE, *statement, scope);
  TREE_SIDE_EFFECTS(*statement) = 1;
}

static tree find_write_to_device_variable(tree *at, int *, void *) {
  tree target = NULL_TREE;
  if (TREE_CODE(*at) == MODIFY_EXPR || TREE_CODE(*at) == INIT_EXPR) target = TREE_OPERAND(*at, 0);
  if (tree callee = TREE_CODE(*at) == CALL_EXPR ? get_callee_fndecl(*at) : NULL_TREE;
      callee && DECL_CXX_CONSTRUCTOR_P(callee) && call_expr_nargs(*at)) {
    tree object = tree_strip_nop_conversions(CALL_EXPR_ARG(*at, 0));
    if (TREE_CODE(object) == ADDR_EXPR) target = TREE_OPERAND(object, 0);
  }
  if (target) target = get_base_address(target);
  return target && VAR_P(target) && has_attribute(target, "omp declare target") ? target : NULL_TREE;
}

static bool initializes_device_variable(tree statement) {
  varpool_node *node;
  FOR_EACH_VARIABLE(node)
  if (has_attribute(node->decl, "omp declare target") &&
      get_pure_location(DECL_SOURCE_LOCATION(node->decl)) == get_pure_location(EXPR_LOCATION(statement)))
    return true;
  return walk_tree(&statement, find_write_to_device_variable, nullptr, nullptr);
}

void mark_initializers(tree function_decl) {
  const char *name = DECL_NAME(function_decl) ? IDENTIFIER_POINTER(DECL_NAME(function_decl)) : "";
  if (startswith(name, "__omp_target_static_init_and_destruction")) return wrap(&DECL_SAVED_TREE(function_decl));
  if (GCCPLUGIN_VERSION_MAJOR >= 15 || !startswith(name, "__static_initialization_and_destruction")) return;
  auto visit = [](tree *at, int *descend, void *) {
    if (TREE_CODE(*at) != CLEANUP_POINT_EXPR) return NULL_TREE;
    *descend = false;
    if (initializes_device_variable(*at)) wrap(at);
    return NULL_TREE;
  };
  if (flag_openmp) walk_tree(&DECL_SAVED_TREE(function_decl), visit, nullptr, nullptr);
}

bool is_initializer(gbind *bind) {
  if (!initializer_scopes.count(gimple_bind_block(bind))) return false;
  // It is no part of the function's tree of scopes.
  gimple_bind_set_block(bind, NULL_TREE);
  return true;
}

} // namespace heddle
