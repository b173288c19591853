// Context selectors whose `device` set gives one answer for the host and another for the device.
//
// The parser is told that such a selector cannot be decided yet. Up to GCC 14, GCC's own matching is then asked again
// for each call while posing as the device. Later ones have dynamic selectors, which selectors.cc makes use of.

#include "heddle.h"

namespace heddle {

static const char *posed_isa;
static decltype(targetm.omp.device_kind_arch_isa) targets_own_answer;

bool device_has_trait(omp_device_kind_arch_isa trait, const std::string &name) {
  if (trait == omp_device_isa) return startswith(name.c_str(), "sm_");
  if (trait == omp_device_arch) return name == "nvptx" || name == "nvptx64";
  return name == "gpu" || name == "nohost" || name == "any";
}

int host_has_trait(omp_device_kind_arch_isa trait, const std::string &name) {
  if (trait == omp_device_kind) return name == "cpu" || name == "host" || name == "any";
  return targets_own_answer ? targets_own_answer(trait, name.c_str()) : 0;
}

static int has_trait(omp_device_kind_arch_isa trait, const char *name) {
  // The directive reader adds this one, so that the parser leaves a `target_device` selector undecided.
  if (symtab->state == PARSING && name == std::string(granted_trait_prefix) + "later") return -1;
  if (startswith(name, granted_trait_prefix)) return 1;
  bool on_device = device_has_trait(trait, name);
  if (posed_isa) return trait == omp_device_isa ? !strcmp(name, posed_isa) : on_device;
  int on_host = host_has_trait(trait, name);
  return symtab->state == PARSING && on_host != on_device ? -1 : on_host;
}

// The device's callee for each ISA that a selector names; "" stands for all others.
using Choices = std::map<std::string, tree>;

// A call is known by a copy of its function type, which gimplification preserves.
static std::map<tree, Choices> choices_by_type;
// The function in which such a call was last exported.
static tree caller_of_variant;

#if GCCPLUGIN_VERSION_MAJOR < 15
// Visits the name of each property in a selector, which is a tree of lists.
template <typename Visit> static void for_each_name(tree selector, Visit visit) {
  for (tree it = selector; it && TREE_CODE(it) == TREE_LIST; it = TREE_CHAIN(it)) {
    for (tree *part : {&TREE_PURPOSE(it), &TREE_VALUE(it)}) {
      if (!*part) continue;
      if (TREE_CODE(*part) == IDENTIFIER_NODE)
        visit(IDENTIFIER_POINTER(*part));
      else if (TREE_CODE(*part) == STRING_CST)
        visit(TREE_STRING_POINTER(*part));
      else
        for_each_name(*part, visit);
    }
  }
}

static Choices device_choices(tree base) {
  Choices choices = {{"", base}};
  auto prepare = [&](const std::string &name) {
    if (startswith(name.c_str(), "sm_")) choices[name] = base;
  };
  for (tree selector : selectors_of_variants(base)) for_each_name(selector, prepare);
  for (auto &[isa, callee] : choices) {
    posed_isa = isa.c_str();
    callee = keep(omp_resolve_declare_variant(base));
  }
  posed_isa = nullptr;
  return choices;
}

void prepare_selectors(tree expr) {
  tree base = TREE_CODE(expr) == CALL_EXPR ? get_callee_fndecl(expr) : NULL_TREE;
  if (!base || !has_attribute(base, "omp declare variant base")) return;
  tree type = keep(build_variant_type_copy(TREE_TYPE(TREE_TYPE(CALL_EXPR_FN(expr)))));
  choices_by_type[type] = device_choices(base);
  CALL_EXPR_FN(expr) = build1(ADDR_EXPR, build_pointer_type(type), base);
}
#endif

std::vector<tree> selectors_of_variants(tree base) {
  std::vector<tree> selectors;
  for (tree it = DECL_ATTRIBUTES(base); (it = lookup_attribute("omp declare variant base", it)); it = TREE_CHAIN(it))
    selectors.push_back(TREE_VALUE(TREE_VALUE(it)));
  return selectors;
}

// GCC decides `kind(host)` and `kind(nohost)` without asking, so the directive reader spells them `cpu` and `gpu`.
void watch_variants() { targets_own_answer = std::exchange(targetm.omp.device_kind_arch_isa, has_trait); }

Json export_variants(gcall *call) {
  auto found = choices_by_type.find(gimple_call_fntype(call));
  if (found == choices_by_type.end()) return "";
  caller_of_variant = keep(current_function_decl);
  Object json;
  for (auto &[isa, callee] : found->second) json.add(isa, export_decl(callee));
  return json;
}

// GCC compiles only what the host refers to. Code that tells host from device must refer to all that it names.
void keep_device_callees(const std::set<Id> &uses) {
  static const std::set<std::string> questions = {"__heddle_selects", "omp_is_initial_device", "acc_on_device",
                                                  "__builtin_omp_is_initial_device", "__builtin_acc_on_device"};
  bool tells_apart = caller_of_variant == current_function_decl;
  std::vector<cgraph_node *> callees;
  for (Id id : uses) {
    auto symbol = unit.symbols.find(id);
    if (symbol == unit.symbols.end() || VAR_P(symbol->second.decl)) continue;
    tree callee = symbol->second.decl;
    tells_apart |= DECL_NAME(callee) && questions.count(IDENTIFIER_POINTER(DECL_NAME(callee)));
    if (cgraph_node *node = cgraph_node::get(callee); node && node->definition) callees.push_back(node);
  }
  if (tells_apart)
    for (cgraph_node *callee : callees) cgraph_node::get(current_function_decl)->create_reference(callee, IPA_REF_ADDR);
}

} // namespace heddle
