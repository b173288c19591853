// Lets the runtime put off the wait at a directive's end. crates/runtime/src/waits.rs has the other half.
//
// In a file that has directives, every function is instrumented so that it may run while a wait is owed: it tells
// the runtime before anything that could observe the device, and before control may pass to code that is not
// instrumented. The pass runs after GCC's optimizers, and each test is a load and a branch that is rarely taken.

#include "heddle.h"

#include "calls.h"
#include "ssa.h"
#include "tree-cfg.h"
#include "tree-into-ssa.h"

// From builtins.h.
extern bool is_inexpensive_builtin(tree);

namespace heddle::waits {

static bool has_prefix(tree function, std::initializer_list<const char *> prefixes) {
  const char *name = IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(function));
  return std::any_of(prefixes.begin(), prefixes.end(), [&](const char *prefix) { return startswith(name, prefix); });
}

static bool is_directive(tree function) {
  return DECL_EXTERNAL(function) && has_prefix(function, {"GOMP_target", "GOACC_", "heddle_"});
}

static bool file_has_directives() {
  cgraph_node *node;
  FOR_EACH_FUNCTION(node) {
    // Not by its callers: the function that is being compiled has lost its edges.
    if (is_directive(node->decl)) return true;
  }
  return false;
}

// The mathematical library's functions are not pure, since they set `errno`.
static bool is_mathematics(tree builtin) {
  tree type = TREE_TYPE(builtin), first = TYPE_ARG_TYPES(type);
  return first && FLOAT_TYPE_P(TREE_VALUE(first));
}

static bool touches_only_host_memory(tree function) {
  if (!fndecl_built_in_p(function))
    return has_prefix(function,
                      {"_gfortran_internal_pack", "_gfortran_internal_unpack", "_gfortran_associated", "_gfortran_size",
                       "_gfortran_pow_", "_gfortran_compare_string", "__heddle_lost_write"});
  if (flags_from_decl_or_type(function) & (ECF_CONST | ECF_PURE)) return true;
  if (!fndecl_built_in_p(function, BUILT_IN_NORMAL)) return false;
  return is_inexpensive_builtin(function) || is_mathematics(function) ||
         has_prefix(function, {"memcpy", "memmove", "memset", "malloc", "calloc", "realloc", "free"});
}

static bool is_instrumented_here(tree function) {
  cgraph_node *node = cgraph_node::get(function);
  return node && node->definition && !node->alias && !DECL_EXTERNAL(function) && !has_attribute(function, "naked") &&
         decl_binds_to_current_def_p(function);
}

enum class Role {
  HARMLESS,
  DIRECTIVE,
  // The wait must come first, and none is owed afterwards.
  OBSERVER,
  // A call that may return with a wait owed: of a function that is instrumented, or of one that may be.
  LOCAL_CALL,
  FOREIGN_CALL,
};

static Role role_of(gimple *statement) {
  gcall *call = dyn_cast<gcall *>(statement);
  bool is_volatile = gimple_has_volatile_ops(statement) && !gimple_clobber_p(statement);
  if (is_volatile || gimple_code(statement) == GIMPLE_ASM || gimple_code(statement) == GIMPLE_RESX)
    return call && !gimple_call_internal_p(call) ? Role::FOREIGN_CALL : Role::OBSERVER;
  if (!call) return Role::HARMLESS;
  if (gimple_call_internal_p(call))
    return startswith(internal_fn_name(gimple_call_internal_fn(call)), "ATOMIC") ? Role::OBSERVER : Role::HARMLESS;
  tree function = gimple_call_fndecl(call);
  if (!function) return Role::FOREIGN_CALL;
  if (is_directive(function)) return stmt_ends_bb_p(call) ? Role::OBSERVER : Role::DIRECTIVE;
  if (touches_only_host_memory(function)) return Role::HARMLESS;
  if (fndecl_built_in_p(function) || has_prefix(function, {"_gfortran_"})) return Role::OBSERVER;
  return is_instrumented_here(function) ? Role::LOCAL_CALL : Role::FOREIGN_CALL;
}

static tree hidden_variable(const char *name, bool is_weak) {
  tree decl = keep(build_decl(UNKNOWN_LOCATION, VAR_DECL, get_identifier(name), unsigned_type_node));
  TREE_PUBLIC(decl) = DECL_EXTERNAL(decl) = DECL_ARTIFICIAL(decl) = TREE_ADDRESSABLE(decl) = 1;
  TREE_THIS_VOLATILE(decl) = DECL_VISIBILITY_SPECIFIED(decl) = 1;
  DECL_VISIBILITY(decl) = VISIBILITY_HIDDEN;
  if (is_weak) declare_weak(decl);
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  varpool_node::get_create(decl);
  return decl;
}

// Weak, since plain GCC can link the object too.
static tree runtime_function(const char *name, int pointers) {
  std::vector<tree> parameters(pointers, ptr_type_node);
  tree decl = keep(build_fn_decl(name, build_function_type_array(void_type_node, pointers, parameters.data())));
  declare_weak(decl);
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  return decl;
}

// gfortran does not define it.
static tree return_address_builtin() {
  tree type = build_function_type_list(ptr_type_node, unsigned_type_node, NULL_TREE);
  tree decl = keep(build_fn_decl("__builtin_return_address", type));
  set_decl_built_in_function(decl, BUILT_IN_NORMAL, BUILT_IN_RETURN_ADDRESS);
  return decl;
}

class Instrumenter {
  tree return_address = return_address_builtin();
  tree debtors = hidden_variable("__heddle_debtors", false);
  tree start = hidden_variable("__start_heddle_functions", true),
       stop = hidden_variable("__stop_heddle_functions", true);
  tree defer = runtime_function("heddle_defer", 3), before = runtime_function("heddle_before", 1);

  // Puts `if (value != 0) code` after the statement that computes the value.
  static void when_set(gassign *test, profile_probability odds, gimple_seq code) {
    tree value = gimple_assign_lhs(test);
    gcond *condition = gimple_build_cond(NE_EXPR, value, build_zero_cst(TREE_TYPE(value)), NULL_TREE, NULL_TREE);
    gimple_stmt_iterator then = gsi_start_bb(insert_cond_bb(gimple_bb(test), test, condition, odds));
    gimple_seq_set_location(code, gimple_location(test));
    gsi_insert_seq_after(&then, code, GSI_NEW_STMT);
  }

  static gassign *read(tree value, gimple *neighbour, bool goes_after) {
    gassign *test = gimple_build_assign(make_ssa_name(TREE_TYPE(value)), value);
    gimple_set_location(test, gimple_location(neighbour));
    gimple_stmt_iterator at = gsi_for_stmt(neighbour);
    (goes_after ? gsi_insert_after : gsi_insert_before)(&at, test, GSI_SAME_STMT);
    return test;
  }

public:
  void permit_around(gcall *directive) {
    gimple_call_set_tail(directive, false);
    for (bool is_end : {false, true}) {
      auto address = [&](tree decl) { return is_end ? null_pointer_node : build_fold_addr_expr(decl); };
      gcall *call = gimple_build_call(defer, 3, address(debtors), address(start), address(stop));
      when_set(read(build_fold_addr_expr(defer), directive, is_end), profile_probability::very_likely(), call);
    }
  }

  // `destination` is null for an observer.
  void announce(gimple *statement, tree destination, gimple_seq code = nullptr) {
    gimple_seq_add_stmt(&code, gimple_build_call(before, 1, destination));
    when_set(read(debtors, statement, false), profile_probability::very_unlikely(), code);
  }

  void announce_return(gimple *statement) {
    gcall *call = gimple_build_call(return_address, 1, build_zero_cst(unsigned_type_node));
    gimple_call_set_lhs(call, make_ssa_name(ptr_type_node, call));
    announce(statement, gimple_call_lhs(call), call);
  }
};

// Returns the statement. Where `is_listed`, it puts a place in the function into the binary's list of instrumented
// ones.
static gimple *mark_entry(function *fun, bool is_listed) {
  std::string text = ".comm __heddle_debtors, 4, 4\n\t.hidden __heddle_debtors";
  if (is_listed)
    text +=
        "\n.Lheddle%=:\n\t.pushsection heddle_functions, \"a?\"\n\t.balign 4\n\t.long .Lheddle%= - .\n\t.popsection";
  gasm *mark = gimple_build_asm_vec(text.c_str(), nullptr, nullptr, nullptr, nullptr);
  gimple_asm_set_volatile(mark, true);
  gimple_stmt_iterator at = gsi_start_bb(split_edge(single_succ_edge(ENTRY_BLOCK_PTR_FOR_FN(fun))));
  gsi_insert_after(&at, mark, GSI_NEW_STMT);
  return mark;
}

static void instrument_statements(function *fun, Instrumenter &instrumenter) {
  std::vector<std::pair<gimple *, Role>> sites;
  std::vector<gimple *> exits;
  bool may_incur = false;
  basic_block block;
  FOR_EACH_BB_FN(block, fun) {
    bool may_owe = true;
    for (gimple_stmt_iterator at = gsi_start_bb(block); !gsi_end_p(at); gsi_next(&at)) {
      gimple *statement = gsi_stmt(at);
      Role role = role_of(statement);
      gcall *call = dyn_cast<gcall *>(statement);
      // A tail call returns in this function's stead, even to a caller that the callee need not look at.
      bool is_tail = call && gimple_call_tail_p(call) && role != Role::DIRECTIVE && role != Role::OBSERVER;
      if (may_owe && (is_tail || gimple_code(statement) == GIMPLE_RETURN)) exits.push_back(statement);
      if (role == Role::HARMLESS) continue;
      if (may_owe || role == Role::DIRECTIVE) sites.emplace_back(statement, role);
      may_owe = role != Role::OBSERVER;
      may_incur |= may_owe;
    }
  }
  if (!sites.empty() || may_incur || TREE_PUBLIC(fun->decl) || TREE_ADDRESSABLE(fun->decl)) mark_entry(fun, true);
  // Otherwise a wait is owed at the end only if it was at the start, and so the caller is instrumented.
  if (may_incur)
    for (gimple *exit : exits) instrumenter.announce_return(exit);
  for (auto [statement, role] : sites) {
    if (role == Role::DIRECTIVE) instrumenter.permit_around(as_a<gcall *>(statement));
    if (role == Role::OBSERVER) instrumenter.announce(statement, null_pointer_node);
    if (role != Role::FOREIGN_CALL) continue;
    tree callee = gimple_call_fn(statement);
    if (TREE_CODE(callee) == OBJ_TYPE_REF) callee = OBJ_TYPE_REF_EXPR(callee);
    bool is_observer = gimple_has_volatile_ops(statement) ||
                       (gimple_call_fndecl(statement) && fndecl_built_in_p(gimple_call_fndecl(statement)));
    instrumenter.announce(statement, is_observer ? null_pointer_node : unshare_expr(callee));
  }
}

void instrument(function *fun) {
  static bool has_directives = file_has_directives();
  if (!has_directives || has_attribute(fun->decl, "naked")) return;
  static Instrumenter instrumenter;
  // Nothing can go before a call that returns twice. Unlisted, such a function gets no debts from its callees.
  if (fun->calls_setjmp || fun->has_nonlocal_label)
    instrumenter.announce(mark_entry(fun, false), null_pointer_node);
  else
    instrument_statements(fun, instrumenter);
  free_dominance_info(CDI_DOMINATORS);
  mark_virtual_operands_for_renaming(fun);
  update_ssa(TODO_update_ssa_only_virtuals);
  cgraph_edge::rebuild_edges();
}

} // namespace heddle::waits
