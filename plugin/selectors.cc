// From GCC 15 on, turns a `device` selector set into a dynamic condition, in `declare variant` and `metadirective`.
//
// The set stays, so that the scores do, but its traits are renamed to ones that always match. The condition calls
// `__heddle_selects(on_host, on_device)`, where `on_device` is 0, 1, or the number of the only ISA that matches. GCC
// builds the choice; the import answers the call for the device, and `answer_selectors` for the host.

#include "heddle.h"

namespace heddle {

static tree selects;

#if GCCPLUGIN_VERSION_MAJOR >= 15
static void add_condition(tree selector, tree condition) {
  if (tree given = omp_get_context_selector(selector, OMP_TRAIT_SET_USER, OMP_TRAIT_USER_CONDITION)) {
    tree &value = OMP_TP_VALUE(OMP_TS_PROPERTIES(given));
    value = build2(TRUTH_ANDIF_EXPR, boolean_type_node, condition, gimple_boolify(value));
    return;
  }
  tree property = make_trait_property(NULL_TREE, condition, NULL_TREE);
  tree trait = make_trait_selector(OMP_TRAIT_USER_CONDITION, NULL_TREE, property, NULL_TREE);
  chainon(selector, make_trait_set_selector(OMP_TRAIT_SET_USER, trait, NULL_TREE));
}

static void make_dynamic(tree selector, location_t location) {
  for (tree it = omp_get_context_selector_list(selector, OMP_TRAIT_SET_TARGET_DEVICE); it; it = TREE_CHAIN(it))
    if (OMP_TS_CODE(it) != OMP_TRAIT_DEVICE_NUM)
      sorry_at(location, "Heddle does not support %qs in a %<target_device%> selector", OMP_TS_NAME(it));
  bool on_host = true;
  int on_device = 1;
  std::map<tree, std::string> names;
  for (tree it = omp_get_context_selector_list(selector, OMP_TRAIT_SET_DEVICE); it; it = TREE_CHAIN(it)) {
    auto trait = OMP_TS_CODE(it) == OMP_TRAIT_DEVICE_KIND   ? omp_device_kind
                 : OMP_TS_CODE(it) == OMP_TRAIT_DEVICE_ARCH ? omp_device_arch
                                                            : omp_device_isa;
    for (tree property = OMP_TS_PROPERTIES(it); property; property = TREE_CHAIN(property)) {
      const char *name = OMP_TS_CODE(it) == OMP_TRAIT_INVALID ? nullptr : omp_context_name_list_prop(property);
      if (!name || startswith(name, granted_trait_prefix)) return;
      names[property] = name;
      on_host &= host_has_trait(trait, name) == 1;
      int wanted = !device_has_trait(trait, name) ? 0 : trait == omp_device_isa ? atoi(name + strlen("sm_")) : 1;
      if (wanted != 1) on_device = on_device == 1 || on_device == wanted ? wanted : 0;
    }
  }
  if (on_host == on_device) return;
  for (auto &[property, name] : names) OMP_TP_VALUE(property) = get_identifier((granted_trait_prefix + name).c_str());
  if (!selects) {
    tree type = build_function_type_list(boolean_type_node, integer_type_node, integer_type_node, NULL_TREE);
    selects = keep(build_fn_decl("__heddle_selects", type));
  }
  tree answers[] = {build_int_cst(integer_type_node, on_host), build_int_cst(integer_type_node, on_device)};
  add_condition(selector, build_call_expr_loc_array(location, selects, 2, answers));
}

void prepare_selectors(tree expr) {
  if (TREE_CODE(expr) == OMP_METADIRECTIVE)
    for (tree it = OMP_METADIRECTIVE_VARIANTS(expr); it; it = TREE_CHAIN(it))
      make_dynamic(OMP_METADIRECTIVE_VARIANT_SELECTOR(it), EXPR_LOCATION(expr));
  if (tree base = TREE_CODE(expr) == CALL_EXPR ? get_callee_fndecl(expr) : NULL_TREE)
    for (tree selector : selectors_of_variants(base)) make_dynamic(selector, EXPR_LOCATION(expr));
}
#endif

void answer_selectors(function *fun) {
  auto visit = [](gimple_stmt_iterator *at, bool *, walk_stmt_info *) {
    gcall *call = dyn_cast<gcall *>(gsi_stmt(*at));
    if (!call || gimple_call_fndecl(call) != selects) return NULL_TREE;
    tree result = gimple_call_lhs(call), answer = fold_convert(boolean_type_node, gimple_call_arg(call, 0));
    // Even without optimization, the host must not refer to a variant that only the device has.
    gcond *branch = safe_dyn_cast<gcond *>(call->next);
    if (branch && gimple_cond_lhs(branch) == result) gimple_cond_set_lhs(branch, answer);
    gsi_replace(at, result ? gimple_build_assign(result, answer) : gimple_build_nop(), false);
    return NULL_TREE;
  };
  walk_stmt_info info = {};
  if (selects) walk_gimple_seq_mod(&fun->gimple_body, visit, nullptr, &info);
}

} // namespace heddle
