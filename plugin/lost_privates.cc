// Where GCC loses track of a variable that a clause makes private or reduces.

#include "fortran.h"

namespace heddle {

static decltype(lang_hooks.decls.omp_privatize_by_reference) is_reference_for_front_end;

// An assumed-shape array that a contained procedure shares with its host gets a stand-in, which lacks gfortran's
// mark. Only the pointer would then be private.
static bool is_reference(const_tree decl) {
  tree variable = const_cast<tree>(decl);
  bool stands_in = VAR_P(variable) && DECL_ARTIFICIAL(variable) && DECL_HAS_VALUE_EXPR_P(variable) &&
                   is_frame(root_of(DECL_VALUE_EXPR(variable)));
  return (stands_in && is_array_by_address(variable)) || is_reference_for_front_end(decl);
}

void recognize_hosts_arrays() {
  is_reference_for_front_end = std::exchange(lang_hooks.decls.omp_privatize_by_reference, is_reference);
}

// Whether a `parallel` uses the variable, and neither it nor anything in it has a copy.
static bool only_shares(tree parallel, tree variable) {
  auto copies = [&](tree it) {
    if (TREE_CODE(it) == OMP_TASK || TREE_CODE(it) == OMP_TASKLOOP) return true;
    if (TREE_CODE(it) == OMP_FOR || TREE_CODE(it) == OMP_SIMD || TREE_CODE(it) == OMP_LOOP)
      return find_in(OMP_FOR_INIT(it), [&](tree start) {
               return TREE_CODE(start) == MODIFY_EXPR && TREE_OPERAND(start, 0) == variable;
             }) != NULL_TREE;
    if (TREE_CODE(it) != OMP_CLAUSE) return false;
    if (OMP_CLAUSE_CODE(it) != OMP_CLAUSE_DEFAULT) return makes_private(it) && OMP_CLAUSE_DECL(it) == variable;
    return OMP_CLAUSE_DEFAULT_KIND(it) != OMP_CLAUSE_DEFAULT_SHARED &&
           OMP_CLAUSE_DEFAULT_KIND(it) != OMP_CLAUSE_DEFAULT_NONE;
  };
  return mentions(parallel, variable) && !find_in(parallel, copies);
}

// Makes the constructs in the body that would share the variable use a pointer to the copy.
static void share_through_pointer(tree *body, tree variable) {
  std::vector<tree> sharers;
  find_in(*body, [&](tree it) {
    if (TREE_CODE(it) == OMP_PARALLEL && only_shares(it, variable)) sharers.push_back(it);
    return false;
  });
  if (sharers.empty()) return;
  tree pointer = create_tmp_var_raw(build_pointer_type(TREE_TYPE(variable))), statements = NULL_TREE;
  for (tree it : sharers) substitute(&it, {{variable, pointer}});
  TREE_ADDRESSABLE(variable) = true;
  append_to_statement_list(assignment(pointer, build_fold_addr_expr(variable)), &statements);
  append_to_statement_list(*body, &statements);
  *body = build3(BIND_EXPR, void_type_node, NULL_TREE, statements, NULL_TREE);
  TREE_SIDE_EFFECTS(*body) = true;
  add_variable(*body, pointer);
}

static bool is_member(tree variable) {
  auto is_own_variable = lang_hooks.decls.omp_disregard_value_expr;
  return VAR_P(variable) && DECL_HAS_VALUE_EXPR_P(variable) && is_own_variable(variable, false) &&
         !is_own_variable(variable, true);
}

// GCC shares a member by sharing its whole, even where a team has its own member. The whole is a common block, an
// equivalence, `this` or a lambda.
void share_teams_members(tree function) {
  auto mend = [](tree it) {
    if (!(TREE_CODE(it) == OMP_TEAMS || (TREE_CODE(it) == OMP_DISTRIBUTE && OMP_FOR_INIT(it)))) return false;
    for (tree clause = OMP_CLAUSES(it); clause; clause = OMP_CLAUSE_CHAIN(clause)) {
      tree variable = makes_private(clause) ? OMP_CLAUSE_DECL(clause) : NULL_TREE;
      if (variable && is_member(variable)) share_through_pointer(&OMP_BODY(it), variable);
    }
    return false;
  };
  find_in(DECL_SAVED_TREE(function), mend);
}

static bool has_body_and_clauses(tree it) { return TREE_CODE(it) >= OACC_PARALLEL && TREE_CODE(it) <= OMP_TARGET; }

static bool is_class_argument(tree variable) {
  tree type = DECL_P(variable) ? TREE_TYPE(user_variable(variable)) : NULL_TREE;
  return type && POINTER_TYPE_P(type) && is_borrowed_class(TREE_TYPE(type));
}

// What a holder leads to is no part of it.
static bool is_assigned(const Reach &reach) {
  auto is_own = [](auto &member) { return !member.second.is_holder && is_assigned(member.second); };
  return reach.is_written || std::any_of(reach.members.begin(), reach.members.end(), is_own);
}

// GCC would copy the container, and all threads would write to the one object that it leads to.
void refuse_private_classes(tree function) {
  auto check = [](tree construct) {
    if (!has_body_and_clauses(construct)) return false;
    for (tree it = OMP_CLAUSES(construct); it; it = OMP_CLAUSE_CHAIN(it)) {
      if (!makes_private(it) || !is_class_argument(OMP_CLAUSE_DECL(it))) continue;
      tree argument = user_variable(OMP_CLAUSE_DECL(it));
      Reached reached = reach_of(OMP_BODY(construct), true);
      if (!is_assigned(reached[OMP_CLAUSE_DECL(it)]) && !is_assigned(reached[argument])) continue;
      sorry_at(OMP_CLAUSE_LOCATION(it),
               "a private copy of the polymorphic argument %qs; use a variable of a fixed type",
               name_of(argument).c_str());
      return true;
    }
    return false;
  };
  find_in(DECL_SAVED_TREE(function), [&](tree it) { return is_compute_construct(it) && find_in(it, check); });
}

// GCC copies a reduction's code for each level of a `loop` construct, and gives each copy unset variables in place of
// the procedure's own, such as an array's bounds.
void restore_copied_variable(tree *expr) {
  tree original = VAR_P(*expr) || TREE_CODE(*expr) == PARM_DECL ? DECL_ABSTRACT_ORIGIN(*expr) : NULL_TREE;
  if (original && (TREE_CODE(original) == PARM_DECL || DECL_SEEN_IN_BIND_EXPR_P(original))) *expr = original;
}

} // namespace heddle
