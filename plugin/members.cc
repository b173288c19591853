// For `map(s.p[:n])` and `map(q->p[:n])`, GCC before 14 may give the pointer itself no place on the device, so that
// there is nothing to attach the section to. This gives it one, as later versions and other compilers do.

#include "heddle.h"

namespace heddle {

static bool is_member_of(tree member, tree variable, tree type) {
  return TREE_CODE(member) == COMPONENT_REF && root_of(member) == variable &&
         TYPE_MAIN_VARIANT(TREE_TYPE(get_base_address(member))) == TYPE_MAIN_VARIANT(type);
}

// Where other members are mapped, the pointer joins them.
static bool join_members(tree clauses, tree pointer) {
  for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it)) {
    tree whole = has_kind(it, GOMP_MAP_STRUCT) ? OMP_CLAUSE_DECL(it) : NULL_TREE;
    if (!whole || !is_member_of(pointer, root_of(whole), TREE_TYPE(whole))) continue;
    tree last = it, added = build_omp_clause(OMP_CLAUSE_LOCATION(it), OMP_CLAUSE_MAP);
    for (auto left = tree_to_uhwi(OMP_CLAUSE_SIZE(it)); left; left -= !DECL_P(OMP_CLAUSE_DECL(last)))
      last = OMP_CLAUSE_CHAIN(last);
    OMP_CLAUSE_SET_MAP_KIND(added, GOMP_MAP_ALLOC);
    OMP_CLAUSE_DECL(added) = unshare_expr(pointer);
    OMP_CLAUSE_SIZE(added) = TYPE_SIZE_UNIT(ptr_type_node);
    OMP_CLAUSE_CHAIN(added) = std::exchange(OMP_CLAUSE_CHAIN(last), added);
    OMP_CLAUSE_SIZE(it) = size_binop(PLUS_EXPR, OMP_CLAUSE_SIZE(it), size_one_node);
    return true;
  }
  return false;
}

// Otherwise `q` has only the implicit `q[:0]`. That becomes an implicit `to` of all of `*q`, for which any part that
// is present will do.
static void widen_empty_section(tree clauses, tree pointer) {
  for (tree it = clauses; it && OMP_CLAUSE_CHAIN(it); it = OMP_CLAUSE_CHAIN(it)) {
    tree base = OMP_CLAUSE_CHAIN(it);
    if (!has_kind(it, GOMP_MAP_ALLOC) || !has_kind(base, GOMP_MAP_FIRSTPRIVATE_POINTER)) continue;
    tree type = TREE_TYPE(TREE_TYPE(OMP_CLAUSE_DECL(base)));
    if (!integer_zerop(OMP_CLAUSE_SIZE(it)) || !is_member_of(pointer, OMP_CLAUSE_DECL(base), type)) continue;
    OMP_CLAUSE_SET_MAP_KIND(it, GOMP_MAP_TO);
    OMP_CLAUSE_SIZE(it) = TYPE_SIZE_UNIT(type);
    OMP_CLAUSE_MAP_MAYBE_ZERO_LENGTH_ARRAY_SECTION(it) = false;
    OMP_CLAUSE_MAP_RUNTIME_IMPLICIT_P(it) = true;
  }
}

void map_attached_members(gomp_target *directive) {
  if (GCCPLUGIN_VERSION_MAJOR >= 14 || lang_GNU_Fortran() || is_gimple_omp_oacc(directive)) return;
  tree clauses = gimple_omp_target_clauses(directive);
  for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it))
    if (has_kind(it, GOMP_MAP_ATTACH) && !join_members(clauses, OMP_CLAUSE_DECL(it)))
      widen_empty_section(clauses, OMP_CLAUSE_DECL(it));
}

} // namespace heddle
