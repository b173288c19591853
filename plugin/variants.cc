// Learns which `declare variant` the device calls, by asking GCC's own matching again while posing as the device.

#include "heddle.h"

namespace heddle {

// The device's callee for each ISA that a selector names; "" stands for all others.
using Choices = std::map<std::string, tree>;

// A call is known by a copy of its function type, which gimplification preserves.
static std::map<tree, Choices> choices_by_type;
static std::set<tree> callees_to_keep;
static const char *posed_isa;
static decltype(targetm.omp.device_kind_arch_isa) host_has_trait;
static decltype(lang_hooks.gimplify_expr) front_end_gimplify;

static int has_trait(omp_device_kind_arch_isa trait, const char *name) {
  bool is_isa = trait == omp_device_isa;
  bool on_device = is_isa ? startswith(name, "sm_")
                   : trait == omp_device_kind ? !strcmp(name, "gpu") : !strcmp(name, "nvptx") || !strcmp(name, "nvptx64");
  if (posed_isa) return is_isa ? !strcmp(name, posed_isa) : on_device;
  int on_host = host_has_trait ? host_has_trait(trait, name) : trait == omp_device_kind && !strcmp(name, "cpu");
  // "Not known yet" keeps the parser from dropping the variant.
  return symtab->state == PARSING && on_host != on_device ? -1 : on_host;
}

// Visits the name of each property in a selector, which is a tree of lists.
template <typename Visit> static void for_each_name(tree selector, Visit visit) {
  for (tree it = selector; it && TREE_CODE(it) == TREE_LIST; it = TREE_CHAIN(it)) {
    for (tree *part : {&TREE_PURPOSE(it), &TREE_VALUE(it)}) {
      if (!*part) continue;
      if (TREE_CODE(*part) == IDENTIFIER_NODE) visit(part, IDENTIFIER_POINTER(*part));
      else if (TREE_CODE(*part) == STRING_CST) visit(part, TREE_STRING_POINTER(*part));
      else for_each_name(*part, visit);
    }
  }
}

static Choices device_choices(tree base) {
  Choices choices = {{"", base}};
  std::map<tree *, tree> replaced;
  auto prepare = [&](tree *at, const std::string &name) {
    if (startswith(name.c_str(), "sm_")) choices[name] = base;
    // GCC decides these two without asking the target.
    if (name != "host" && name != "nohost") return;
    const char *instead = name == "host" ? "cpu" : "gpu";
    replaced[at] = *at;
    *at = TREE_CODE(*at) == STRING_CST ? build_string(4, instead) : get_identifier(instead);
  };
  for (tree it = DECL_ATTRIBUTES(base); (it = lookup_attribute("omp declare variant base", it)); it = TREE_CHAIN(it))
    for_each_name(TREE_VALUE(TREE_VALUE(it)), prepare);
  for (auto &[isa, callee] : choices) {
    posed_isa = isa.c_str();
    callee = keep(omp_resolve_declare_variant(base));
    callees_to_keep.insert(callee);
  }
  posed_isa = nullptr;
  for (auto &[at, name] : replaced) *at = name;
  return choices;
}

static int gimplify(tree *expr, gimple_seq *before, gimple_seq *after) {
  if (symtab->state != PARSING && getenv("OFFLOAD_TARGET_NAMES")) unsetenv("OFFLOAD_TARGET_NAMES");
  tree base = TREE_CODE(*expr) == CALL_EXPR ? get_callee_fndecl(*expr) : NULL_TREE;
  if (base && has_attribute(base, "omp declare variant base") && cfun && !(cfun->curr_properties & PROP_gimple_any)) {
    tree type = keep(build_variant_type_copy(TREE_TYPE(TREE_TYPE(CALL_EXPR_FN(*expr)))));
    choices_by_type[type] = device_choices(base);
    CALL_EXPR_FN(*expr) = build1(ADDR_EXPR, build_pointer_type(type), base);
  }
  return front_end_gimplify(expr, before, after);
}

void watch_variants() {
  // With this, a GCC that was configured for offloading keeps the variants for `kind(nohost)` while it parses.
  setenv("OFFLOAD_TARGET_NAMES", "nvptx-none", true);
  host_has_trait = std::exchange(targetm.omp.device_kind_arch_isa, has_trait);
  front_end_gimplify = std::exchange(lang_hooks.gimplify_expr, gimplify);
}

Json export_variants(gcall *call) {
  auto found = choices_by_type.find(gimple_call_fntype(call));
  if (found == choices_by_type.end()) return "";
  Object json;
  for (auto &[isa, callee] : found->second) json.add(isa, export_decl(callee));
  return json;
}

// GCC compiles only what the host refers to.
void keep_variants_alive() {
  for (tree callee : std::exchange(callees_to_keep, {}))
    cgraph_node::get(current_function_decl)->create_reference(cgraph_node::get_create(callee), IPA_REF_ADDR);
}

} // namespace heddle
