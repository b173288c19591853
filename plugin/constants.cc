// Lets an `acc routine` use what needs no `declare` directive: constants, the tables of types, and with unified memory
// any variable.
//
// The gimplifier asks for the directive's attribute right after the front end has seen the variable. So the variable
// has it from then until the next expression.

#include "heddle.h"

namespace heddle {

static bool needs_no_directive(tree variable) {
  bool is_unified = strstr(unit.options, "unified") || omp_requires_mask & OMP_REQUIRES_UNIFIED_SHARED_MEMORY;
  const char *name = DECL_NAME(variable) ? IDENTIFIER_POINTER(DECL_NAME(variable)) : "";
  // A module file does not say whether an `equivalence` is declared, so the link checks that.
  bool is_equivalence = lang_GNU_Fortran() && TREE_CODE(TREE_TYPE(variable)) == UNION_TYPE;
  return is_unified || is_equivalence || TREE_READONLY(variable) || startswith(name, "__vtab_") ||
         startswith(name, "__def_init_");
}

void admit_to_routine(tree expr) {
  static tree admitted, attributes;
  if (admitted) DECL_ATTRIBUTES(admitted) = attributes;
  admitted = NULL_TREE;
  if (!expr || !oacc_get_fn_attrib(current_function_decl)) return;
  // It asks about the base of an element or a component before the front end sees that.
  expr = root_of(expr);
  if (VAR_P(expr) && DECL_HAS_VALUE_EXPR_P(expr)) expr = root_of(DECL_VALUE_EXPR(expr));
  if (!VAR_P(expr) || !is_global_var(expr)) return;
  // GCC also refuses a `link` variable, which Heddle finds through a pointer.
  if (!has_attribute(expr, "omp declare target link") && (is_device_variable(expr) || !needs_no_directive(expr)))
    return;
  admitted = keep(expr), attributes = keep(DECL_ATTRIBUTES(expr));
  DECL_ATTRIBUTES(expr) = tree_cons(get_identifier("omp declare target"), NULL_TREE, NULL_TREE);
}

} // namespace heddle
