// OpenACC's `firstprivate` of Fortran data that owns allocated memory.
//
// The runtime makes one deep copy for the region. If the region may change it, each gang copies that copy.

#include "data.h"

namespace heddle {

bool owns_memory(tree variable) {
  if (TREE_CODE(DECL_SIZE(variable)) != INTEGER_CST) return false;
  Place place = place_of(variable);
  if (place.holder) return is_allocatable(TREE_TYPE(place.holder), variable);
  if (is_scalar_pointer(variable)) return is_allocatable(TREE_TYPE(variable), variable);
  Depth depth;
  depth.inherits = true;
  return !counts_in_spans(variable) && has_components(place.type, depth);
}

static void copy_in_body(tree region, tree clause) {
  tree variable = OMP_CLAUSE_DECL(clause), type = TREE_TYPE(variable), original = variable, statements = NULL_TREE;
  tree own = copy_of(variable, VAR_DECL, type, current_function_decl), storage = own;
  if (omp_privatize_by_reference(variable)) {
    original = build_fold_indirect_ref(variable);
    if (omp_check_optional_argument(variable, false) || int_size_in_bytes(TREE_TYPE(type)) < 0)
      return sorry_at(OMP_CLAUSE_LOCATION(clause), "%<firstprivate%> of the argument %qD, which the region may change",
                      variable);
    DECL_CHAIN(own) = storage = copy_of(variable, VAR_DECL, TYPE_MAIN_VARIANT(TREE_TYPE(type)), current_function_decl);
    TREE_ADDRESSABLE(storage) = true;
    append_to_statement_list(build2(MODIFY_EXPR, void_type_node, own, build1(ADDR_EXPR, type, storage)), &statements);
  }
  substitute(&OMP_BODY(region), {{variable, own}});
  append_to_statement_list(lang_hooks.decls.omp_clause_copy_ctor(clause, storage, original), &statements);
  append_to_statement_list(OMP_BODY(region), &statements);
  append_to_statement_list(lang_hooks.decls.omp_clause_dtor(clause, storage), &statements);
  OMP_BODY(region) = build3(BIND_EXPR, void_type_node, own, statements, make_node(BLOCK));
  TREE_SIDE_EFFECTS(OMP_BODY(region)) = true;
}

void copy_for_each_gang(tree region, const Reached &reached) {
  for (tree it = TREE_CODE(region) == OACC_PARALLEL ? OMP_CLAUSES(region) : NULL_TREE; it; it = OMP_CLAUSE_CHAIN(it)) {
    auto found = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_FIRSTPRIVATE ? reached.find(OMP_CLAUSE_DECL(it)) : reached.end();
    if (found != reached.end() && found->second.may_change_deeply() && owns_memory(found->first))
      copy_in_body(region, it);
  }
}

} // namespace heddle
