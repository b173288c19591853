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

static omp_device_kind_arch_isa trait_of(tree trait) {
  if (OMP_TS_CODE(trait) == OMP_TRAIT_DEVICE_KIND) return omp_device_kind;
  return OMP_TS_CODE(trait) == OMP_TRAIT_DEVICE_ARCH ? omp_device_arch : omp_device_isa;
}

static tree call_runtime(const char *name) {
  return build_call_expr(build_fn_decl(name, build_function_type_list(integer_type_node, NULL_TREE)), 0);
}

// Every device is a GPU, so a `target_device` set becomes a test of the device's number.
static void test_target_device(tree selector, location_t location) {
  tree set = selector;
  while (set && OMP_TSS_CODE(set) != OMP_TRAIT_SET_TARGET_DEVICE) set = TREE_CHAIN(set);
  if (!set) return;
  bool on_host = true, on_device = true;
  tree number = call_runtime("omp_get_default_device");
  for (tree it = OMP_TSS_TRAIT_SELECTORS(set); it; it = TREE_CHAIN(it)) {
    for (tree property = OMP_TS_PROPERTIES(it); property; property = TREE_CHAIN(property)) {
      if (OMP_TS_CODE(it) == OMP_TRAIT_DEVICE_NUM) {
        number = fold_convert(integer_type_node, OMP_TP_VALUE(property));
        continue;
      }
      const char *name = OMP_TS_CODE(it) == OMP_TRAIT_INVALID ? nullptr : omp_context_name_list_prop(property);
      on_host &= name && host_has_trait(trait_of(it), name) == 1;
      on_device &= name && device_has_trait(trait_of(it), name);
      if (on_device && trait_of(it) == omp_device_isa)
        sorry_at(location, "a GPU%'s %<isa%> is known only in device code; test it there, in a %<device%> selector");
    }
  }
  // A variant's selector serves every call, so nothing here may be evaluated just once.
  tree count = call_runtime("omp_get_num_devices");
  auto test = [&](tree_code code, tree limit) {
    return build2(code, boolean_type_node, unshare_expr(number), unshare_expr(limit));
  };
  tree is_gpu = build2(TRUTH_AND_EXPR, boolean_type_node, test(GE_EXPR, integer_zero_node), test(LT_EXPR, count));
  tree is_host = build2(TRUTH_OR_EXPR, boolean_type_node, test(EQ_EXPR, integer_minus_one_node), test(EQ_EXPR, count));
  add_condition(selector, build2(TRUTH_OR_EXPR, boolean_type_node, on_device ? is_gpu : boolean_false_node,
                                 on_host ? is_host : boolean_false_node));
  // A `user` set is there now, so the list cannot become empty.
  if (tree next = TREE_CHAIN(set)) {
    TREE_PURPOSE(set) = TREE_PURPOSE(next), TREE_VALUE(set) = TREE_VALUE(next), TREE_CHAIN(set) = TREE_CHAIN(next);
    return;
  }
  while (TREE_CHAIN(selector) != set) selector = TREE_CHAIN(selector);
  TREE_CHAIN(selector) = NULL_TREE;
}

static void make_dynamic(tree selector, location_t location) {
  test_target_device(selector, location);
  bool on_host = true;
  int on_device = 1;
  std::map<tree, std::string> names;
  for (tree it = omp_get_context_selector_list(selector, OMP_TRAIT_SET_DEVICE); it; it = TREE_CHAIN(it)) {
    auto trait = trait_of(it);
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
