// `-fsanitize=offload`: tells the runtime of the host's loads and stores, with their lines.
//
// GCC's own sanitizers will not do: one skips variables that it knows to be in bounds, and the other replaces the
// atomics. Both leave the library's copies to interception.

#include "heddle.h"

namespace heddle {

static tree access_function() {
  static tree decl;
  if (!decl) {
    tree type = build_function_type_list(void_type_node, const_ptr_type_node, size_type_node, integer_type_node,
                                         const_ptr_type_node, unsigned_type_node, NULL_TREE);
    decl = keep(build_fn_decl("__heddle_host_access", type));
    DECL_ATTRIBUTES(decl) = tree_cons(get_identifier("leaf"), NULL_TREE, NULL_TREE);
  }
  return decl;
}

// Inserts calls before one statement.
class Reporter {
  gimple_stmt_iterator &before;
  location_t location;

  tree value(tree type, tree expr) {
    return force_gimple_operand_gsi(&before, fold_convert(type, unshare_expr(expr)), true, NULL_TREE, true,
                                    GSI_SAME_STMT);
  }

  void report(tree address, tree bytes, bool writes) {
    expanded_location place = expand_location(expansion_point_location(location));
    const char *file = place.file ? place.file : "";
    gcall *call = gimple_build_call(access_function(), 5, value(const_ptr_type_node, address),
                                    value(size_type_node, bytes), build_int_cst(integer_type_node, writes),
                                    value(const_ptr_type_node, build_string_literal(strlen(file) + 1, file)),
                                    build_int_cst(unsigned_type_node, place.line));
    gimple_set_location(call, location);
    gsi_insert_before(&before, call, GSI_SAME_STMT);
  }

  // Fortran's input and output: `_gfortran_transfer_TYPE[_write] (unit, address or descriptor, kind)`.
  void transfer(gcall *call, const std::string &name) {
    tree item = gimple_call_arg(call, 1);
    if (name.find("array") != name.npos) item = build2(MEM_REF, ptr_type_node, item, null_pointer_node);
    report(item, gimple_call_arg(call, 2), name.find("_write") == name.npos);
  }

public:
  Reporter(gimple_stmt_iterator &before, location_t location) : before(before), location(location) {}

  void operand(tree expr, bool writes) {
    if (!expr || !(DECL_P(expr) || REFERENCE_CLASS_P(expr))) return;
    tree base = get_base_address(expr), bytes = TYPE_SIZE_UNIT(TREE_TYPE(expr));
    if (!base || !bytes || !tree_fits_uhwi_p(bytes) || integer_zerop(bytes)) return;
    // Nothing else can have been mapped.
    bool is_variable = (VAR_P(base) && !DECL_HARD_REGISTER(base)) || TREE_CODE(base) == PARM_DECL;
    if (TREE_CODE(base) != MEM_REF && !(is_variable && (TREE_ADDRESSABLE(base) || is_global_var(base)))) return;
    for (tree part = expr; handled_component_p(part); part = TREE_OPERAND(part, 0)) {
      bool is_bit_field = TREE_CODE(part) == COMPONENT_REF && DECL_BIT_FIELD_TYPE(TREE_OPERAND(part, 1));
      if (is_bit_field || TREE_CODE(part) == BIT_FIELD_REF) return;
    }
    mark_addressable(expr);
    report(build_fold_addr_expr(expr), bytes, writes);
  }

  void library_call(gcall *call) {
    tree callee = gimple_call_fndecl(call);
    if (!callee || !DECL_NAME(callee) || gimple_call_num_args(call) == 0) return;
    auto is = [&](built_in_function builtin) { return gimple_call_builtin_p(call, builtin); };
    std::string name = IDENTIFIER_POINTER(DECL_NAME(callee));
    bool copies = is(BUILT_IN_MEMCPY) || is(BUILT_IN_MEMMOVE);
    if (copies) report(gimple_call_arg(call, 1), gimple_call_arg(call, 2), false);
    if (copies || is(BUILT_IN_MEMSET)) report(gimple_call_arg(call, 0), gimple_call_arg(call, 2), true);
    if (is(BUILT_IN_FREE) || is(BUILT_IN_REALLOC) || DECL_IS_OPERATOR_DELETE_P(callee))
      report(gimple_call_arg(call, 0), size_zero_node, true);
    for (const char *type : {"integer", "real", "logical", "complex", "character", "array"})
      if (name.find(std::string("_gfortran_transfer_") + type) == 0) transfer(call, name);
  }
};

void sanitize_function(function *fun) {
  location_t location = DECL_SOURCE_LOCATION(fun->decl);
  basic_block block;
  FOR_EACH_BB_FN(block, fun) {
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      gimple *statement = gsi_stmt(at);
      if (gimple_has_location(statement)) location = gimple_location(statement);
      Reporter reporter(at, location);
      if (gimple_assign_single_p(statement)) {
        reporter.operand(gimple_assign_rhs1(statement), false);
        reporter.operand(gimple_assign_lhs(statement), true);
      } else if (gcall *call = dyn_cast<gcall *>(statement)) {
        // Such a call must come first in its block.
        if (gimple_call_internal_p(call) || gimple_call_flags(call) & ECF_RETURNS_TWICE) continue;
        for (unsigned n = 0; n < gimple_call_num_args(call); n++) reporter.operand(gimple_call_arg(call, n), false);
        reporter.library_call(call);
        reporter.operand(gimple_call_lhs(call), true);
      }
    }
  }
  cgraph_edge::rebuild_edges();
}

} // namespace heddle
