// Finds the C++ code that constructs `declare target` variables, so that the device can run it too.
//
// g++ puts the code for all of a file's variables in one function. Each of its statements has the location of its
// variable; those of device variables are wrapped in a scope, by which they are known after gimplification.

#include "heddle.h"

namespace heddle {

static std::set<tree> initializer_scopes;

static void wrap(tree *statement) {
  tree scope = keep(make_node(BLOCK));
  initializer_scopes.insert(scope);
  *statement = build3(BIND_EXPR, void_type_node, NULL_TREE, *statement, scope);
  TREE_SIDE_EFFECTS(*statement) = 1;
}

void mark_initializers(tree function_decl) {
  tree name = DECL_NAME(function_decl);
  if (!name || !startswith(IDENTIFIER_POINTER(name), "__static_initialization_and_destruction")) return;
  std::set<location_t> places;
  varpool_node *node;
  FOR_EACH_VARIABLE(node)
  if (has_attribute(node->decl, "omp declare target"))
    places.insert(get_pure_location(DECL_SOURCE_LOCATION(node->decl)));
  auto visit = [](tree *at, int *descend, void *places) {
    if (TREE_CODE(*at) != CLEANUP_POINT_EXPR) return NULL_TREE;
    *descend = false;
    if (static_cast<std::set<location_t> *>(places)->count(get_pure_location(EXPR_LOCATION(*at)))) wrap(at);
    return NULL_TREE;
  };
  if (!places.empty()) walk_tree(&DECL_SAVED_TREE(function_decl), visit, &places, nullptr);
}

bool is_initializer(gbind *bind) {
  if (!initializer_scopes.count(gimple_bind_block(bind))) return false;
  // It is no part of the function's tree of scopes.
  gimple_bind_set_block(bind, NULL_TREE);
  return true;
}

} // namespace heddle
