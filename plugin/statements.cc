// Exports functions and statements as they are before `omplower`, while constructs still nest and have their clauses.
//
// Scopes are flattened, and what only an exception can reach is left out.

#include "heddle.h"

namespace heddle {

static void append_statements(std::vector<Json> &block, gimple_seq statements);

static Json export_assign(gassign *assign) {
  tree target = gimple_assign_lhs(assign);
  note_source(assign);
  std::vector<tree> operands(gimple_ops(assign) + 1, gimple_ops(assign) + gimple_num_ops(assign));
  Json value = gimple_assign_single_p(assign)
                   ? export_expr(operands[0])
                   : export_operation(gimple_assign_rhs_code(assign), TREE_TYPE(target), operands);
  return tagged("assign", list({export_expr(target), value}));
}

static Json lower_case(std::string name) {
  for (char &letter : name) letter = TOLOWER(letter);
  return quote(name);
}

static Json export_call(gcall *call) {
  Object json;
  std::vector<Json> arguments;
  for (unsigned n = 0; n < gimple_call_num_args(call); n++) arguments.push_back(export_expr(gimple_call_arg(call, n)));
  json.add("arguments", list(arguments)).add("result", export_expr(gimple_call_lhs(call)));
  if (gimple_call_internal_p(call)) {
    tree result = gimple_call_lhs(call);
    tree type = result ? TREE_TYPE(result) : void_type_node;
    if (gimple_call_internal_fn(call) == IFN_VA_ARG) type = TREE_TYPE(TREE_TYPE(gimple_call_arg(call, 1)));
    json.add("returns", export_type(type));
    return tagged("call", json.add("builtin", quote(internal_fn_name(gimple_call_internal_fn(call)))));
  }
  tree callee = gimple_call_fndecl(call), type = gimple_call_fntype(call);
  if (callee && fndecl_built_in_p(callee, BUILT_IN_NORMAL) && DECL_FUNCTION_CODE(callee) < BUILT_IN_COMPLEX_MUL_MIN)
    json.add("builtin", lower_case(built_in_names[DECL_FUNCTION_CODE(callee)] + strlen("BUILT_IN_")));
  if (stdarg_p(type)) json.add("fixed", number(list_length(TYPE_ARG_TYPES(type))));
  if (Json variants = export_variants(call); !variants.empty())
    json.add("variants", variants);
  else
    json.add("callee", export_expr(gimple_call_fn(call)));
  json.add("returns", export_type(TREE_TYPE(type))).add("chain", export_expr(gimple_call_chain(call)));
  json.flag("in_place", gimple_call_return_slot_opt_p(call) || TREE_ADDRESSABLE(TREE_TYPE(type)));
  return tagged("call", json.flag("noreturn", gimple_call_noreturn_p(call)));
}

static Json export_label(tree label) { return number(DECL_UID(label)); }

static Json export_branch(gcond *branch) {
  Json test =
      export_operation(gimple_cond_code(branch), boolean_type_node, {gimple_cond_lhs(branch), gimple_cond_rhs(branch)});
  return tagged("branch", list({test, export_label(gimple_cond_true_label(branch)),
                                export_label(gimple_cond_false_label(branch))}));
}

static Json export_switch(gswitch *choice) {
  std::vector<Json> cases;
  for (unsigned n = 1; n < gimple_switch_num_labels(choice); n++) {
    tree label = gimple_switch_label(choice, n), high = CASE_HIGH(label) ? CASE_HIGH(label) : CASE_LOW(label);
    cases.push_back(list({export_expr(CASE_LOW(label)), export_expr(high), export_label(CASE_LABEL(label))}));
  }
  Json otherwise = export_label(CASE_LABEL(gimple_switch_default_label(choice)));
  return tagged("switch", list({export_expr(gimple_switch_index(choice)), list(cases), otherwise}));
}

static Json refusal(const char *what) { return tagged("unsupported", quote(what)); }

static Json export_asm(gasm *assembly) {
  if (Json received = export_marker(assembly); !received.empty()) return received;
  if (*gimple_asm_string(assembly) || gimple_asm_nlabels(assembly)) return refusal("inline assembly");
  // An empty one only hides values from the optimizer, which is right as long as each output is its own input.
  for (unsigned n = 0; n < gimple_asm_noutputs(assembly); n++) {
    tree output = TREE_VALUE(gimple_asm_output_op(assembly, n));
    bool is_input = !is_gimple_reg(output);
    for (unsigned m = 0; m < gimple_asm_ninputs(assembly); m++)
      is_input |= operand_equal_p(output, TREE_VALUE(gimple_asm_input_op(assembly, m)));
    if (!is_input) return refusal("inline assembly");
  }
  return "";
}

static Json export_bound(tree bound) {
  if (TREE_CODE(bound) != TREE_VEC) return Object().add("offset", export_expr(bound));
  Json outer = list({export_decl(TREE_VEC_ELT(bound, 0)), export_expr(TREE_VEC_ELT(bound, 1))});
  return Object().add("outer", outer).add("offset", export_expr(TREE_VEC_ELT(bound, 2)));
}

static Json export_axis(gomp_for *loop, size_t n) {
  Object json;
  tree increment = gimple_omp_for_incr(loop, n);
  json.add("index", export_decl(gimple_omp_for_index(loop, n)));
  json.add("first", export_bound(gimple_omp_for_initial(loop, n)))
      .add("limit", export_bound(gimple_omp_for_final(loop, n)));
  json.add("test", quote(get_tree_code_name(gimple_omp_for_cond(loop, n))));
  return json.add("step", export_expr(TREE_OPERAND(increment, 1)))
      .flag("subtracts", TREE_CODE(increment) == MINUS_EXPR);
}

static Object construct(const char *name, gimple *statement, tree clauses) {
  Object json;
  json.add("name", quote(name)).add("clauses", export_clauses(clauses, statement));
  return json.add("body", export_block(gimple_omp_body(statement)));
}

static Object export_loop(gomp_for *loop) {
  static const std::map<int, const char *> names = {{GF_OMP_FOR_KIND_FOR, "for"},
                                                    {GF_OMP_FOR_KIND_DISTRIBUTE, "distribute"},
                                                    {GF_OMP_FOR_KIND_TASKLOOP, "taskloop"},
                                                    {GF_OMP_FOR_KIND_OACC_LOOP, "acc_loop"},
                                                    {GF_OMP_FOR_KIND_SIMD, "simd"}};
  std::vector<Json> axes;
  for (size_t n = 0; n < gimple_omp_for_collapse(loop); n++) axes.push_back(export_axis(loop, n));
  Object json = construct(names.at(gimple_omp_for_kind(loop)), loop, gimple_omp_for_clauses(loop));
  json.add("axes", list(axes)).add("before", export_block(gimple_omp_for_pre_body(loop)));
  return json.flag("combined", gimple_omp_for_combined_p(loop));
}

static Json export_construct(gimple *it) {
  switch (gimple_code(it)) {
  case GIMPLE_OMP_FOR: return export_loop(as_a<gomp_for *>(it));
  case GIMPLE_OMP_TEAMS: return construct("teams", it, gimple_omp_teams_clauses(it));
  case GIMPLE_OMP_PARALLEL: return construct("parallel", it, gimple_omp_parallel_clauses(it));
  case GIMPLE_OMP_TASK: return construct("task", it, gimple_omp_task_clauses(it));
  case GIMPLE_OMP_TASKGROUP: return construct("taskgroup", it, NULL_TREE);
  case GIMPLE_OMP_SECTIONS: return construct("sections", it, gimple_omp_sections_clauses(it));
  case GIMPLE_OMP_SECTION: return construct("section", it, NULL_TREE);
  case GIMPLE_OMP_SINGLE: return construct("single", it, gimple_omp_single_clauses(it));
  case GIMPLE_OMP_SCOPE: return construct("scope", it, gimple_omp_scope_clauses(it));
  case GIMPLE_OMP_MASTER: return construct("masked", it, NULL_TREE);
  case GIMPLE_OMP_MASKED: return construct("masked", it, gimple_omp_masked_clauses(it));
  case GIMPLE_OMP_ORDERED: return construct("ordered", it, NULL_TREE);
  case GIMPLE_OMP_SCAN: return construct("scan", it, gimple_omp_scan_clauses(as_a<gomp_scan *>(it)));
  case GIMPLE_OMP_CRITICAL: {
    tree name = gimple_omp_critical_name(as_a<gomp_critical *>(it));
    return construct("critical", it, NULL_TREE).add("lock", quote(name ? IDENTIFIER_POINTER(name) : ""));
  }
  default: return "";
  }
}

static Json export_atomic_load(gomp_atomic_load *load) {
  static const char *const orders[] = {"relaxed", "relaxed", "acquire", "release", "acq_rel", "seq_cst"};
  Json order = quote(orders[gimple_omp_atomic_memory_order(load) & OMP_MEMORY_ORDER_MASK]);
  Json is_needed = gimple_omp_atomic_need_value_p(load) ? "true" : "false";
  return tagged("atomic_load", list({export_expr(gimple_omp_atomic_load_lhs(load)),
                                     export_expr(gimple_omp_atomic_load_rhs(load)), order, is_needed}));
}

// A directive of the host, as device code sees it.
static Json export_directive(gomp_target *directive) {
  if (runs_on_host(gimple_omp_target_clauses(directive))) return export_host_region(directive);
  keep_updates_of_declared(directive);
  if (is_gimple_omp_offloaded(directive))
    begin_region(directive);
  else
    export_unused(gimple_omp_body(directive));
  if (is_gimple_omp_oacc(directive)) return refusal("an OpenACC compute or data directive");
  return tagged("construct", Object().add("name", quote("target")));
}

// Empty for a statement without effect.
static Json export_statement(gimple *it) {
  switch (gimple_code(it)) {
  case GIMPLE_NOP:
  case GIMPLE_DEBUG:
  case GIMPLE_PREDICT: return "";
  case GIMPLE_ASSIGN: return gimple_clobber_p(it) ? "" : export_assign(as_a<gassign *>(it));
  case GIMPLE_CALL: return export_call(as_a<gcall *>(it));
  case GIMPLE_LABEL: return tagged("label", export_label(gimple_label_label(as_a<glabel *>(it))));
  case GIMPLE_GOTO:
    if (TREE_CODE(gimple_goto_dest(it)) != LABEL_DECL) return refusal("a computed goto");
    return tagged("goto", export_label(gimple_goto_dest(it)));
  case GIMPLE_COND: return export_branch(as_a<gcond *>(it));
  case GIMPLE_SWITCH: return export_switch(as_a<gswitch *>(it));
  case GIMPLE_RETURN: {
    tree value = gimple_return_retval(as_a<greturn *>(it));
    return tagged("return", value ? export_expr(value) : "null");
  }
  case GIMPLE_ASM: return export_asm(as_a<gasm *>(it));
  case GIMPLE_OMP_ATOMIC_LOAD: return export_atomic_load(as_a<gomp_atomic_load *>(it));
  case GIMPLE_OMP_ATOMIC_STORE:
    return tagged("atomic_store", export_expr(gimple_omp_atomic_store_val(as_a<gomp_atomic_store *>(it))));
#if GCCPLUGIN_VERSION_MAJOR >= 13
  case GIMPLE_ASSUME: return "";
#endif
  case GIMPLE_OMP_TARGET: return export_directive(as_a<gomp_target *>(it));
  default: break;
  }
  Json exported = export_construct(it);
  return exported.empty() ? refusal(gimple_code_name[gimple_code(it)]) : tagged("construct", exported);
}

static void append_try(std::vector<Json> &block, gimple *it) {
  std::vector<Json> cleanup;
  if (gimple_try_kind(it) == GIMPLE_TRY_FINALLY) append_statements(cleanup, gimple_try_cleanup(it));
  // A handler is dead on the device, but may hold regions of its own.
  else
    export_unused(gimple_try_cleanup(it));
  if (cleanup.empty()) return append_statements(block, gimple_try_eval(it));
  Json both = list({export_block(gimple_try_eval(it)), list(cleanup)});
  block.push_back(list({export_location(gimple_location(it)), tagged("finally", both)}));
}

static void export_initializer(gbind *bind) {
  Piece piece;
  Recording recording(piece.uses);
  piece.json = export_options().add("body", export_block(gimple_bind_body(bind)));
  keep_device_callees(piece.uses);
  unit.initializers.push_back(piece);
}

void append_statement(std::vector<Json> &block, gimple *it) {
  if (gbind *bind = dyn_cast<gbind *>(it)) {
    if (is_description(bind)) return;
    if (is_initializer(bind)) return export_initializer(bind);
    append_declarations(block, bind);
    return append_statements(block, gimple_bind_body(bind));
  }
  if (gimple_code(it) == GIMPLE_TRY) return append_try(block, it);
  if (gcatch *handler = dyn_cast<gcatch *>(it)) return append_statements(block, gimple_catch_handler(handler));
  if (geh_else *paths = dyn_cast<geh_else *>(it)) return append_statements(block, gimple_eh_else_n_body(paths));
#if GCCPLUGIN_VERSION_MAJOR >= 14
  if (gimple_code(it) == GIMPLE_OMP_STRUCTURED_BLOCK) return append_statements(block, gimple_omp_body(it));
#endif
  if (Json json = export_statement(it); !json.empty())
    block.push_back(list({export_location(gimple_location(it)), json}));
}

static void append_statements(std::vector<Json> &block, gimple_seq statements) {
  for (gimple *it = statements; it; it = it->next) append_statement(block, it);
}

Json export_block(gimple_seq statements) {
  std::vector<Json> block;
  append_statements(block, statements);
  return list(block);
}

void export_unused(gimple_seq statements) {
  std::set<Id> uses;
  Recording recording(uses);
  export_block(statements);
}

Object export_options() {
  Object options;
  options.flag("fast_math", flag_unsafe_math_optimizations && flag_finite_math_only);
  options.flag("contract", flag_fp_contract_mode != FP_CONTRACT_OFF).flag("finite_math", flag_finite_math_only);
  options.flag("strict_aliasing", flag_strict_aliasing).flag("wrapv", flag_wrapv);
  options.add("complex_method", number(flag_complex_method));
  return Object().add("options", options);
}

void export_function(function *fun) {
  tree decl = fun->decl, result = DECL_RESULT(decl);
  begin_function();
  Piece piece;
  Recording recording(piece.uses);
  export_decl(decl);
  std::vector<Json> parameters;
  for (tree it = DECL_ARGUMENTS(decl); it; it = DECL_CHAIN(it)) parameters.push_back(export_decl(it));
  Object json = export_options();
  json.add("parameters", list(parameters)).flag("variadic", stdarg_p(TREE_TYPE(decl)));
  if (fun->static_chain_decl) json.add("chain", export_decl(fun->static_chain_decl));
  if (!VOID_TYPE_P(TREE_TYPE(result))) json.add("result", export_decl(result));
  json.flag("result_by_reference", DECL_BY_REFERENCE(result));
  json.flag("always_inline", has_attribute(decl, "always_inline")).flag("noinline", has_attribute(decl, "noinline"));
  if (tree routine = oacc_get_fn_attrib(decl); routine && oacc_fn_attrib_level(routine) >= 0)
    json.add("routine_level", number(oacc_fn_attrib_level(routine)));
  piece.json = json.add("body", export_block(gimple_body(decl)));
  unit.functions[id_of(decl)] = std::move(piece);
  keep_device_callees(unit.functions[id_of(decl)].uses);
  answer_selectors(fun);
}

} // namespace heddle
