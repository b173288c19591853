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
  return is_unified || TREE_READONLY(variable) || startswith(name, "__vtab_") || startswith(name, "__def_init_");
}

void admit_to_routine(tree expr) {
  static tree admitted;
  if (admitted) DECL_ATTRIBUTES(admitted) = remove_attribute("omp declare target", DECL_ATTRIBUTES(admitted));
  admitted = NULL_TREE;
  // It asks about the base of an element or a component before the front end sees that.
  while (expr && handled_component_p(expr)) expr = TREE_OPERAND(expr, 0);
  if (!expr || !VAR_P(expr) || !is_global_var(expr) || is_device_variable(expr)) return;
  if (!oacc_get_fn_attrib(current_function_decl) || !needs_no_directive(expr)) return;
  admitted = keep(expr);
  DECL_ATTRIBUTES(expr) = tree_cons(get_identifier("omp declare target"), NULL_TREE, DECL_ATTRIBUTES(expr));
}

} // namespace heddle
