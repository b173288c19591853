// A region's `private` and `firstprivate` in OpenACC, for the data that GCC does not copy whole: in Fortran what is
// allocated, arguments' arrays and optional arguments, and in C arrays of variable length.
//
// The runtime makes one deep copy for the region. If the region may change it, each gang copies that copy.

#include "fortran.h"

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

bool is_array_by_address(tree variable) {
  return POINTER_TYPE_P(TREE_TYPE(variable)) && is_plain_array(TREE_TYPE(TREE_TYPE(variable)));
}

bool is_plain_number(tree variable) {
  bool is_reference = omp_privatize_by_reference(variable) && POINTER_TYPE_P(TREE_TYPE(variable));
  tree type = is_reference ? TREE_TYPE(TREE_TYPE(variable)) : TREE_TYPE(variable);
  return !AGGREGATE_TYPE_P(type) && !POINTER_TYPE_P(type) && !is_scalar_pointer(variable) &&
         (!DECL_HAS_VALUE_EXPR_P(variable) ||
          (lang_GNU_Fortran() && lang_hooks.decls.omp_disregard_value_expr(variable, false)));
}

bool is_optional_by_address(tree variable) {
  return lang_GNU_Fortran() && omp_check_optional_argument(variable, false) && omp_privatize_by_reference(variable);
}

static tree bytes_of_array(tree array) { return unshare_expr(TYPE_SIZE_UNIT(TREE_TYPE(TREE_TYPE(array)))); }

static tree copy_elements(tree own, tree source) {
  return build_call_expr(builtin_decl_explicit(BUILT_IN_MEMCPY), 3, own, source, bytes_of_array(own));
}

static tree put_on_stack(tree own) {
  if (!is_array_by_address(own)) {
    tree storage = DECL_CHAIN(own) = copy_of(own, VAR_DECL, TREE_TYPE(TREE_TYPE(own)), current_function_decl);
    TREE_ADDRESSABLE(storage) = true;
    return assignment(own, build_fold_addr_expr(storage));
  }
  return assignment(own, build_call_expr(builtin_decl_explicit(BUILT_IN_ALLOCA), 1, bytes_of_array(own)));
}

// Points `own` to a copy on the stack, or to nothing if the array is absent.
static tree copy_array(tree own, tree array) {
  tree copying = NULL_TREE;
  append_to_statement_list(put_on_stack(own), &copying);
  append_to_statement_list(copy_elements(own, array), &copying);
  if (!omp_check_optional_argument(array, false)) return copying;
  tree is_present = build2(NE_EXPR, boolean_type_node, array, build_zero_cst(TREE_TYPE(array)));
  return build3(COND_EXPR, void_type_node, is_present, copying, assignment(own, null_pointer_node));
}

static bool can_be_copied(tree variable) {
  if (!omp_privatize_by_reference(variable)) return true;
  tree target = TREE_TYPE(TREE_TYPE(variable));
  if (!owns_memory(variable)) return user_variable(variable) == variable && TYPE_SIZE_UNIT(target);
  return !omp_check_optional_argument(variable, false) && int_size_in_bytes(target) >= 0;
}

// Puts the region's code, with `own` in place of the variable, between the statements and `end`.
static void use_own_copy(tree region, tree variable, tree own, tree statements, tree end) {
  substitute(&OMP_BODY(region), {{variable, own}});
  append_to_statement_list(OMP_BODY(region), &statements), append_to_statement_list(end, &statements);
  OMP_BODY(region) = build3(BIND_EXPR, void_type_node, own, statements, make_node(BLOCK));
  TREE_SIDE_EFFECTS(OMP_BODY(region)) = true;
}

bool copy_variable_length(tree region, tree array) {
  auto lists_it = [&](tree it) {
    return TREE_CODE(it) == OMP_CLAUSE && makes_private(it) && OMP_CLAUSE_DECL(it) == array;
  };
  if (find_in(OMP_BODY(region), lists_it)) return false;
  tree own = create_tmp_var_raw(build_pointer_type(TREE_TYPE(array))), statements = NULL_TREE;
  DECL_CONTEXT(own) = current_function_decl;
  tree storage = build_call_expr(builtin_decl_explicit(BUILT_IN_ALLOCA_WITH_ALIGN), 2, bytes_of_array(own),
                                 size_int(DECL_ALIGN(array)));
  append_to_statement_list(assignment(own, storage), &statements);
  append_to_statement_list(copy_elements(own, build_fold_addr_expr(array)), &statements);
  use_own_copy(region, array, own, statements, NULL_TREE);
  return true;
}

static void copy_in_body(tree region, tree clause) {
  tree variable = OMP_CLAUSE_DECL(clause), type = TREE_TYPE(variable), statements = NULL_TREE, end = NULL_TREE;
  if (OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_FIRSTPRIVATE && !can_be_copied(variable))
    return sorry_at(OMP_CLAUSE_LOCATION(clause), "%<firstprivate%> of the argument %qs, which the region may change",
                    name_of(variable).c_str());
  tree own = copy_of(variable, VAR_DECL, type, current_function_decl), storage = own, original = variable;
  if (OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_PRIVATE) {
    append_to_statement_list(put_on_stack(own), &statements);
  } else if (!owns_memory(variable)) {
    append_to_statement_list(copy_array(own, variable), &statements);
  } else {
    if (omp_privatize_by_reference(variable)) {
      original = build_fold_indirect_ref(variable);
      DECL_CHAIN(own) = storage =
          copy_of(variable, VAR_DECL, TYPE_MAIN_VARIANT(TREE_TYPE(type)), current_function_decl);
      TREE_ADDRESSABLE(storage) = true;
      append_to_statement_list(assignment(own, build1(ADDR_EXPR, type, storage)), &statements);
    }
    append_to_statement_list(lang_hooks.decls.omp_clause_copy_ctor(clause, storage, original), &statements);
    end = lang_hooks.decls.omp_clause_dtor(clause, storage);
  }
  use_own_copy(region, variable, own, statements, end);
}

// gfortran 12 gives a private array of run-time size none.
static bool lacks_storage(tree variable) {
  tree bytes = is_array_by_address(variable) ? bytes_of_array(variable) : NULL_TREE;
  return bytes && TREE_CODE(bytes) != INTEGER_CST && !omp_check_optional_argument(user_variable(variable), false);
}

void copy_for_each_gang(tree region, Reached &reached) {
  for (tree it = OMP_CLAUSES(region); it; it = OMP_CLAUSE_CHAIN(it)) {
    bool is_private = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_PRIVATE && reached.count(OMP_CLAUSE_DECL(it));
    if (is_private && lacks_storage(OMP_CLAUSE_DECL(it))) copy_in_body(region, it);
    auto found = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_FIRSTPRIVATE ? reached.find(OMP_CLAUSE_DECL(it)) : reached.end();
    if (found == reached.end() || !found->second.may_change_deeply()) continue;
    auto &[variable, reach] = *found;
    bool is_optional_number = is_optional_by_address(variable) && is_plain_number(variable);
    if (!(owns_memory(variable) || is_array_by_address(variable) || is_optional_number)) continue;
    copy_in_body(region, it);
    // Its loops now reduce the copy.
    reach.is_reduced = false;
  }
}

} // namespace heddle
