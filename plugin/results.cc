// Assignments of a function's array result to a variable that a directive has created on the device.
//
// Other compilers let the function write the variable itself, so its `copyout` of the result leaves the values in the
// variable's device copy. Where gfortran uses a temporary instead, the runtime is told, and puts them there too.

#include "data.h"

namespace heddle {

std::set<tree> created_variables;

// The descriptor of the temporary that a call returns its result in, or null.
static tree temporary_result(tree statement) {
  if (TREE_CODE(statement) != CALL_EXPR || !call_expr_nargs(statement)) return NULL_TREE;
  tree result = root_of(CALL_EXPR_ARG(statement, 0));
  return VAR_P(result) && is_compiler_temporary(result) && name_of(result) == "atmp" ? result : NULL_TREE;
}

static tree variable_assigned(tree code, tree temporary) {
  tree copy = find_in(code, [&](tree it) {
    return TREE_CODE(it) == MODIFY_EXPR && TREE_CODE(TREE_OPERAND(it, 1)) == ARRAY_REF &&
           root_of(TREE_OPERAND(it, 1)) == temporary;
  });
  return copy ? root_of(TREE_OPERAND(copy, 0)) : NULL_TREE;
}

void watch_results(tree list) {
  for (tree_stmt_iterator call = tsi_start(list); !created_variables.empty() && !tsi_end_p(call); tsi_next(&call)) {
    tree temporary = temporary_result(tsi_stmt(call)), variable = NULL_TREE;
    tree_stmt_iterator copy = call;
    while (temporary && !variable && (tsi_next(&copy), !tsi_end_p(copy)))
      variable = variable_assigned(tsi_stmt(copy), temporary);
    if (!created_variables.count(variable)) continue;
    Place place = place_of(variable);
    tree bytes = place.bytes, data = find_field(TREE_TYPE(temporary), "data");
    for (const Dimension &it : place.dimensions)
      bytes = fold_build2(MULT_EXPR, ssizetype, bytes, it.extent ? it.extent : ssize_int(0));
    tree result = fold_convert(ptr_type_node, build3(COMPONENT_REF, TREE_TYPE(data), temporary, data, NULL_TREE));
    tsi_link_before(&call, runtime_call("heddle_watch_result", void_type_node, {}), TSI_SAME_STMT);
    tsi_link_after(&copy,
                   runtime_call("heddle_result_assigned", void_type_node,
                                {result, unshare_expr(place.first), unshare_expr(bytes)}),
                   TSI_SAME_STMT);
  }
}

} // namespace heddle
