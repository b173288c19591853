// Makes a piece of code use other variables in place of its own.

#include "data.h"

namespace heddle {

tree copy_of(tree decl, tree_code code, tree type, tree function) {
  tree copy = build_decl(DECL_SOURCE_LOCATION(decl), code, DECL_NAME(decl), type);
  DECL_CONTEXT(copy) = function;
  DECL_ARTIFICIAL(copy) = DECL_ARTIFICIAL(decl) && type == TREE_TYPE(decl);
  DECL_LANG_SPECIFIC(copy) = DECL_LANG_SPECIFIC(decl);
  // gfortran's marks of a pointer array and of an associate name.
  DECL_LANG_FLAG_6(copy) = DECL_LANG_FLAG_6(decl), DECL_LANG_FLAG_7(copy) = DECL_LANG_FLAG_7(decl);
  TREE_USED(copy) = DECL_IGNORED_P(copy) = true;
  TREE_ADDRESSABLE(copy) = TREE_ADDRESSABLE(decl) && type == TREE_TYPE(decl);
  if (code == PARM_DECL) DECL_ARG_TYPE(copy) = type;
  return copy;
}

static tree replace(tree *it, int *descends, void *data) {
  auto &replacements = *static_cast<const std::map<tree, tree> *>(data);
  bool lists_variable = TREE_CODE(*it) == OMP_CLAUSE && OMP_CLAUSE_CODE(*it) >= OMP_CLAUSE_PRIVATE &&
                        OMP_CLAUSE_CODE(*it) <= OMP_CLAUSE__CACHE_;
  if (lists_variable && replacements.count(OMP_CLAUSE_DECL(*it)))
    OMP_CLAUSE_DECL(*it) = replacements.at(OMP_CLAUSE_DECL(*it));
  if (TREE_CODE(*it) == ADDR_EXPR) {
    // The address of a static variable was a constant.
    walk_tree(&TREE_OPERAND(*it, 0), replace, data, nullptr);
    recompute_tree_invariant_for_addr_expr(*it);
    *descends = false;
  }
  if (replacements.count(*it)) {
    tree other = replacements.at(*it);
    *it = TREE_TYPE(other) == TREE_TYPE(*it) ? other : build1(INDIRECT_REF, TREE_TYPE(*it), other);
    *descends = false;
  }
  return NULL_TREE;
}

void substitute(tree *code, const std::map<tree, tree> &replacements) {
  walk_tree(code, replace, (void *)&replacements, nullptr);
}

static tree copy_part(tree *it, int *, void *data) {
  auto &replacements = *static_cast<std::map<tree, tree> *>(data);
  for (; TREE_CODE(*it) == BIND_EXPR; *it = BIND_EXPR_BODY(*it))
    for (tree local = BIND_EXPR_VARS(*it); local; local = DECL_CHAIN(local)) {
      if (!VAR_P(local) || is_global_var(local)) continue;
      gimple_add_tmp_var(replacements[local] = copy_of(local, VAR_DECL, TREE_TYPE(local), NULL_TREE));
    }
  if (TREE_CODE(*it) == LABEL_DECL && !replacements.count(*it))
    replacements[*it] = create_artificial_label(UNKNOWN_LOCATION);
  if (replacements.count(*it)) {
    *it = replacements[*it];
  } else if (TREE_CODE(*it) == STATEMENT_LIST) {
    tree list = alloc_stmt_list();
    for (tree statement : tsi_range(*it)) append_to_statement_list_force(statement, &list);
    *it = list;
  } else if (EXPR_P(*it)) {
    *it = copy_node(*it);
  }
  return NULL_TREE;
}

tree clone(tree code, std::map<tree, tree> replacements) {
  walk_tree(&code, copy_part, &replacements, nullptr);
  return code;
}

} // namespace heddle
