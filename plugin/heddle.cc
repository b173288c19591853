// Heddle's GCC plugin: exports offloaded code as GIMPLE, and lists its host addresses.
//
// Only this file is compiled. It includes the others, so that GCC's headers are read once.

#include "heddle.h"

#include "aliases.cc"
#include "bare_pointers.cc"
#include "bindings.cc"
#include "clauses.cc"
#include "code_marks.cc"
#include "constants.cc"
#include "contained.cc"
#include "contiguous_arguments.cc"
#include "environment.cc"
#include "forms.cc"
#include "fortran.cc"
#include "host_loops.cc"
#include "host_regions.cc"
#include "initializers.cc"
#include "items.cc"
#include "kept_storage.cc"
#include "link_check.cc"
#include "lost_privates.cc"
#include "lost_writes.cc"
#include "marks.cc"
#include "mixed_models.cc"
#include "open_sections.cc"
#include "openacc.cc"
#include "parents.cc"
#include "places.cc"
#include "private_copies.cc"
#include "private_pointers.cc"
#include "pure_regions.cc"
#include "reach.cc"
#include "reductions.cc"
#include "region_items.cc"
#include "regions.cc"
#include "results.cc"
#include "sanitize.cc"
#include "selectors.cc"
#include "sites.cc"
#include "statements.cc"
#include "static_members.cc"
#include "table.cc"
#include "trees.cc"
#include "types.cc"
#include "unit.cc"
#include "use_device.cc"
#include "variants.cc"
#include "waits.cc"

int plugin_is_GPL_compatible;

namespace heddle {

Unit unit;

class Pass : public gimple_opt_pass {
  void (*action)(function *);

public:
  Pass(const char *name, void (*action)(function *))
      : gimple_opt_pass({GIMPLE_PASS, name, OPTGROUP_NONE, TV_NONE, 0, 0, 0, 0, 0}, g), action(action) {}

  unsigned execute(function *fun) override {
    if (!seen_error()) action(fun);
    return 0;
  }
};

static void add_pass(const char *plugin, Pass *pass, pass_positioning_ops position,
                     const char *neighbour = "omplower") {
  register_pass_info info = {pass, neighbour, 1, position};
  register_callback(plugin, PLUGIN_PASS_MANAGER_SETUP, nullptr, &info);
}

static bool read_arguments(const plugin_name_args *plugin) {
  for (int n = 0; n < plugin->argc; n++) {
    const plugin_argument &argument = plugin->argv[n];
    if (!strcmp(argument.key, "library"))
      unit.is_library = true;
    else if (!strcmp(argument.key, "stdpar"))
      unit.is_stdpar = true;
    else if (!strcmp(argument.key, "sanitize"))
      unit.sanitizes = true;
    else if (!strcmp(argument.key, "output") && argument.value)
      unit.output = argument.value;
    else if (!strcmp(argument.key, "bind") && argument.value)
      read_binding(argument.value);
    else if (!strcmp(argument.key, "common") && argument.value)
      unit.declared_blocks.insert(argument.value);
    else if (!strcmp(argument.key, "converted") && argument.value)
      unit.converted.insert(argument.value);
    else if (!strcmp(argument.key, "options") && argument.value)
      unit.options = argument.value;
    else
      return error("the Heddle plugin has no argument %qs", argument.key), false;
  }
  return true;
}

static decltype(lang_hooks.gimplify_expr) front_end_gimplify;

static int gimplify(tree *expr, gimple_seq *before, gimple_seq *after) {
  if (cfun && !(cfun->curr_properties & PROP_gimple_any)) {
    if (expr == &DECL_SAVED_TREE(current_function_decl)) {
      if (lang_GNU_Fortran()) prepare_fortran(current_function_decl);
      if (flag_openmp) share_teams_members(current_function_decl);
    }
    if (lang_GNU_Fortran()) restore_copied_variable(expr);
    make_marked_construct(expr);
    prepare_selectors(*expr);
    admit_to_routine(*expr);
    OrdinaryThreadLocals thread_locals(*expr);
    if (gimplify_data(expr, before)) return GS_ALL_DONE;
  }
  return front_end_gimplify(expr, before, after);
}

static const ggc_root_tab roots[] = {{&unit.kept, 1, sizeof(tree), gt_ggc_mx_tree_node, gt_pch_nx_tree_node},
                                     LAST_GGC_ROOT_TAB};

} // namespace heddle

int plugin_init(plugin_name_args *plugin, plugin_gcc_version *version) {
  using namespace heddle;
  // GCC's own check also compares the configuration, which some distributions record differently in the headers.
  if (strcmp(version->basever, gcc_version.basever)) {
    error("the Heddle plugin was built for GCC %s, not %s", gcc_version.basever, version->basever);
    return 1;
  }
  if (!read_arguments(plugin)) return 1;
  if (!strcmp(lang_hooks.name, "GNU GIMPLE")) return 0;

  const char *name = plugin->base_name;
  register_callback(name, PLUGIN_REGISTER_GGC_ROOTS, nullptr, const_cast<ggc_root_tab *>(roots));
  if (unit.sanitizes) add_pass(name, new Pass("*heddle_sanitize", sanitize_function), PASS_POS_INSERT_BEFORE, "ssa");
  if (!(flag_openmp || flag_openacc || unit.is_library || unit.is_stdpar)) return 0;
  add_pass(name, new Pass("*heddle_apply_marks", apply_marks), PASS_POS_INSERT_BEFORE);
  add_pass(name, new Pass("*heddle_export", export_function), PASS_POS_INSERT_BEFORE);
  add_pass(name, new Pass("*heddle_undo_marks", undo_marks), PASS_POS_INSERT_BEFORE);
  add_pass(name, new Pass("*heddle_host_loops", limit_host_threads), PASS_POS_INSERT_BEFORE);
  add_pass(name, new Pass("*heddle_loop_order", order_loops_for_host), PASS_POS_INSERT_BEFORE);
  register_callback(name, PLUGIN_OVERRIDE_GATE, skip_host_parallelization, nullptr);
  add_pass(name, new Pass("*heddle_lost_writes", lost_writes::instrument), PASS_POS_INSERT_BEFORE);
  if (!unit.sanitizes)
    add_pass(name, new Pass("*heddle_waits", waits::instrument), PASS_POS_INSERT_BEFORE, "optimized");
  add_pass(name, new Pass("*heddle_lower_mixed", lower_mixed_directives), PASS_POS_INSERT_BEFORE);
  // Each of these goes ahead of those that were added earlier.
  add_pass(name, new Pass("*heddle_close_loops", close_loops_before_cleanups), PASS_POS_INSERT_AFTER);
  add_pass(name, new Pass("*heddle_reveal_mixed", reveal_mixed_directives), PASS_POS_INSERT_AFTER);
  add_pass(name, new Pass("*heddle_receive", finish_directives), PASS_POS_INSERT_AFTER);
  register_callback(
      name, PLUGIN_PRE_GENERICIZE, [](void *decl, void *) { mark_initializers((tree)decl); }, nullptr);
  register_callback(
      name, PLUGIN_PRE_GENERICIZE, [](void *decl, void *) { note_pointers_on_device((tree)decl); }, nullptr);
  register_callback(
      name, PLUGIN_ALL_IPA_PASSES_START,
      [](void *, void *) { declare_equivalences(), declare_common_blocks(), finish_unit(); }, nullptr);
  register_callback(
      name, PLUGIN_ALL_IPA_PASSES_END, [](void *, void *) { restore_offload_flag(); }, nullptr);
  front_end_gimplify = std::exchange(lang_hooks.gimplify_expr, gimplify);
  if (flag_openmp) watch_variants();
  keep_kernels_whole();
  take_over_implicit_maps();
  if (lang_GNU_Fortran()) recognize_hosts_arrays();
  allow_static_members();
  return 0;
}
