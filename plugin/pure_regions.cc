// Regions in pure procedures. gfortran allows only `omp simd` there, so the reader writes that after a mark.

#include "code_marks.h"

namespace heddle {

static bool is_region_next;

// Returns the clauses of the region: it copies what the loop reduces, and what the reader calls `nontemporal`.
static tree turn_into_openacc(tree loop) {
  tree own = NULL_TREE, maps = NULL_TREE;
  auto add = [&](tree &clauses, omp_clause_code code, tree variable) {
    tree clause = build_omp_clause(EXPR_LOCATION(loop), code);
    if (variable) OMP_CLAUSE_DECL(clause) = variable;
    if (code == OMP_CLAUSE_MAP) OMP_CLAUSE_SET_MAP_KIND(clause, GOMP_MAP_TOFROM);
    OMP_CLAUSE_CHAIN(clause) = std::exchange(clauses, clause);
  };
  for (tree it = OMP_FOR_CLAUSES(loop); it; it = OMP_CLAUSE_CHAIN(it)) {
    omp_clause_code code = OMP_CLAUSE_CODE(it);
    if (code == OMP_CLAUSE_REDUCTION || code == OMP_CLAUSE_NONTEMPORAL) add(maps, OMP_CLAUSE_MAP, OMP_CLAUSE_DECL(it));
    if (code == OMP_CLAUSE_PRIVATE || code == OMP_CLAUSE_LINEAR || code == OMP_CLAUSE_LASTPRIVATE)
      add(own, OMP_CLAUSE_PRIVATE, OMP_CLAUSE_DECL(it));
    if (code != OMP_CLAUSE_REDUCTION && code != OMP_CLAUSE_COLLAPSE) continue;
    tree kept = copy_node(it);
    OMP_CLAUSE_CHAIN(kept) = std::exchange(own, kept);
  }
  add(own, OMP_CLAUSE_INDEPENDENT, NULL_TREE);
  TREE_SET_CODE(loop, OACC_LOOP);
  OMP_FOR_CLAUSES(loop) = own;
  return maps;
}

void make_marked_region(tree *statement) {
  tree it = *statement;
  if (TREE_CODE(it) == CALL_EXPR && plain_name(get_callee_fndecl(it)) == "heddle_region") is_region_next = true;
  if (TREE_CODE(it) != OMP_SIMD || !std::exchange(is_region_next, false)) return;
  tree maps = turn_into_openacc(it);
  auto turn_inner = [](tree *at, int *, void *) {
    if (TREE_CODE(*at) == OMP_SIMD) turn_into_openacc(*at);
    return NULL_TREE;
  };
  walk_tree_without_duplicates(&OMP_FOR_BODY(it), turn_inner, nullptr);
  tree body = build3(BIND_EXPR, void_type_node, NULL_TREE, it, make_node(BLOCK));
  TREE_SIDE_EFFECTS(body) = true;
  *statement = build2_loc(EXPR_LOCATION(it), OACC_PARALLEL, void_type_node, body, maps);
}

} // namespace heddle
