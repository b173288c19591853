// Works around a fault of GCC 14 and later. For `map(p[i:n][0:m])`, where `p` points to rows of variable length, it
// leaves the rows before `i` out of the distance from `p` to the section, so the region sees the wrong rows.

#include "heddle.h"

namespace heddle {

// Whether it is an element of the row that `pointer + offset` points to.
static bool is_in_later_row(tree element, tree pointer) {
  while (TREE_CODE(element) == ARRAY_REF) element = TREE_OPERAND(element, 0);
  if (!INDIRECT_REF_P(element)) return false;
  tree row = TREE_OPERAND(element, 0);
  while (TREE_CODE(row) == SAVE_EXPR || TREE_CODE(row) == COMPOUND_EXPR || CONVERT_EXPR_P(row))
    row = TREE_OPERAND(row, TREE_CODE(row) == COMPOUND_EXPR);
  return TREE_CODE(row) == POINTER_PLUS_EXPR && tree_strip_nop_conversions(TREE_OPERAND(row, 0)) == pointer;
}

void correct_biases(tree directive) {
  tree_code code = TREE_CODE(directive);
  bool is_region = code == OMP_TARGET || code == OACC_PARALLEL || code == OACC_SERIAL || code == OACC_KERNELS;
  if (GCCPLUGIN_VERSION_MAJOR < 14 || !(is_region || code == OACC_DATA)) return;
  for (tree section = OMP_CLAUSES(directive); section; section = OMP_CLAUSE_CHAIN(section)) {
    tree base = OMP_CLAUSE_CHAIN(section);
    if (!base || OMP_CLAUSE_CODE(section) != OMP_CLAUSE_MAP || OMP_CLAUSE_CODE(base) != OMP_CLAUSE_MAP) continue;
    tree start = OMP_CLAUSE_DECL(section), pointer = OMP_CLAUSE_DECL(base);
    if (OMP_CLAUSE_MAP_KIND(base) != GOMP_MAP_FIRSTPRIVATE_POINTER || !is_in_later_row(start, pointer)) continue;
    tree position = fold_convert(sizetype, build_fold_addr_expr(unshare_expr(start)));
    OMP_CLAUSE_SIZE(base) = fold_build2(MINUS_EXPR, sizetype, position, fold_convert(sizetype, pointer));
  }
}

} // namespace heddle
