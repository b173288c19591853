// Host association.
//
// GCC gathers the variables that a contained procedure shares with its host in one object, the frame, and maps that
// for each region that names one of them. Heddle maps the variables themselves, so the frame has to go. A contained
// procedure that a region calls gets the variables that it uses as arguments instead.

#include "data.h"

namespace heddle {

bool is_compute_construct(tree statement) {
  tree_code code = TREE_CODE(statement);
  return code == OMP_TARGET || code == OACC_PARALLEL || code == OACC_SERIAL || code == OACC_KERNELS;
}

template <typename Visit> static void for_each_node(tree code, Visit visit) {
  auto call = [](tree *it, int *, void *visit) { return (*static_cast<Visit *>(visit))(it), NULL_TREE; };
  walk_tree_without_duplicates(&code, call, &visit);
}

// The procedures that have no more use for their host's frame.
static std::set<tree> lifted;

class Lifting {
  using Variables = std::set<tree, ByUid>;
  tree host;
  Variables contained;
  // The procedures that the device may run, and the host's variables that each needs.
  std::map<tree, Variables, ByUid> needs;

  Variables callees_in(tree code) const {
    Variables callees;
    for_each_node(code, [&](tree *it) {
      if (TREE_CODE(*it) == CALL_EXPR && get_callee_fndecl(*it) && contained.count(get_callee_fndecl(*it)))
        callees.insert(get_callee_fndecl(*it));
    });
    return callees;
  }

  bool is_hosts(tree it) const {
    if (!(VAR_P(it) || TREE_CODE(it) == PARM_DECL) || DECL_CONTEXT(it) != host || DECL_HAS_VALUE_EXPR_P(it))
      return false;
    return !is_global_var(it) ||
           !(is_device_variable(it) || TREE_READONLY(it) || DECL_ARTIFICIAL(it) || DECL_THREAD_LOCAL_P(it));
  }

  void add_procedure(tree procedure) {
    if (needs.count(procedure)) return;
    Variables &own = needs[procedure];
    for_each_node(DECL_SAVED_TREE(procedure), [&](tree *it) {
      if (is_hosts(*it)) own.insert(*it);
    });
    for (tree callee : callees_in(DECL_SAVED_TREE(procedure))) add_procedure(callee);
  }

  // Whether something other than a call names one of them, so that its arguments cannot change.
  bool is_any_passed_on(const std::vector<tree> &functions) const {
    int mentions = 0;
    for (tree function : functions) {
      auto count = [&](tree it) {
        mentions += TREE_CODE(it) == FUNCTION_DECL && needs.count(it);
        mentions -= TREE_CODE(it) == DECL_EXPR && needs.count(DECL_EXPR_DECL(it));
        mentions -= TREE_CODE(it) == CALL_EXPR && get_callee_fndecl(it) && needs.count(get_callee_fndecl(it));
      };
      auto visit = [](tree *it, int *, void *data) { return (*static_cast<decltype(count) *>(data))(*it), NULL_TREE; };
      walk_tree(&DECL_SAVED_TREE(function), visit, &count, nullptr);
    }
    return mentions != 0;
  }

  // What no procedure assigns: the address of an argument or automatic array, and its bounds.
  static bool goes_by_value(tree variable) {
    tree type = TREE_TYPE(variable);
    if (!POINTER_TYPE_P(type))
      return DECL_ARTIFICIAL(variable) && INTEGRAL_TYPE_P(type) && !name_of(variable).empty() &&
             !TREE_ADDRESSABLE(variable);
    return lang_GNU_Fortran() && omp_privatize_by_reference(variable);
  }

  void pass_variables(tree function) {
    for_each_node(DECL_SAVED_TREE(function), [&](tree *it) {
      tree callee = TREE_CODE(*it) == CALL_EXPR ? get_callee_fndecl(*it) : NULL_TREE;
      if (!callee || !needs.count(callee) || !done.insert(*it).second) return;
      std::vector<tree> arguments(CALL_EXPR_ARGP(*it), CALL_EXPR_ARGP(*it) + call_expr_nargs(*it));
      for (tree variable : needs[callee]) {
        if (!goes_by_value(variable)) TREE_ADDRESSABLE(variable) = true;
        arguments.push_back(goes_by_value(variable)
                                ? variable
                                : build1(ADDR_EXPR, build_reference_type(TREE_TYPE(variable)), variable));
      }
      *it = build_call_array_loc(EXPR_LOCATION(*it), TREE_TYPE(*it), build_fold_addr_expr(callee), arguments.size(),
                                 arguments.data());
      done.insert(*it);
    });
  }

  std::map<tree, tree> add_parameters(tree procedure) {
    std::map<tree, tree> parameters;
    for (tree it : needs[procedure]) {
      parameters[it] =
          copy_of(it, PARM_DECL, goes_by_value(it) ? TREE_TYPE(it) : build_reference_type(TREE_TYPE(it)), procedure);
      DECL_ARGUMENTS(procedure) = chainon(DECL_ARGUMENTS(procedure), parameters[it]);
    }
    std::vector<tree> types;
    for (tree it = DECL_ARGUMENTS(procedure); it; it = DECL_CHAIN(it)) types.push_back(TREE_TYPE(it));
    TREE_TYPE(procedure) = build_function_type_array(TREE_TYPE(TREE_TYPE(procedure)), types.size(), types.data());
    // It reads memory now, if it did not before.
    DECL_PURE_P(procedure) |= TREE_READONLY(procedure), TREE_READONLY(procedure) = false;
    return parameters;
  }

  std::set<tree> done;

public:
  explicit Lifting(tree host) : host(host) {}

  void run() {
    std::vector<tree> functions = {host};
    for (cgraph_node *it = first_nested_function(cgraph_node::get(host)); it; it = next_nested_function(it))
      if (DECL_SAVED_TREE(it->decl) && !first_nested_function(it) && !stdarg_p(TREE_TYPE(it->decl)))
        contained.insert(it->decl), functions.push_back(it->decl);
    if (contained.empty()) return;
    for (tree function : functions)
      for_each_node(DECL_SAVED_TREE(function), [&](tree *it) {
        if (is_compute_construct(*it))
          for (tree callee : callees_in(*it)) add_procedure(callee);
      });
    if (needs.empty() || is_any_passed_on(functions)) return;
    for (size_t round = 0; round < needs.size(); round++)
      for (auto &[procedure, own] : needs)
        for (tree callee : callees_in(DECL_SAVED_TREE(procedure)))
          own.insert(needs[callee].begin(), needs[callee].end());
    for (auto &[_, own] : needs)
      for (tree variable : own)
        if (!lang_GNU_Fortran() && variably_modified_type_p(TREE_TYPE(variable), NULL_TREE)) return;
    std::map<tree, std::map<tree, tree>> parameters;
    for (auto &[procedure, _] : needs) parameters[procedure] = add_parameters(procedure);
    for (auto &[procedure, _] : needs) lifted.insert(keep(procedure));
    for (tree function : functions) pass_variables(function);
    for (auto &[procedure, _] : needs) substitute(&DECL_SAVED_TREE(procedure), parameters[procedure]);
  }
};

// Without optimization GCC gives every contained procedure the frame, and so a pointer to it is code on the host's
// stack. A device routine that needs nothing of its host becomes an ordinary function.
static void unnest_independent_routines(tree host) {
  std::vector<cgraph_node *> routines;
  for (cgraph_node *it = first_nested_function(cgraph_node::get(host)); it; it = next_nested_function(it)) {
    bool is_independent = has_attribute(it->decl, "omp declare target") && DECL_SAVED_TREE(it->decl);
    for_each_node(DECL_SAVED_TREE(it->decl), [&](tree *use) {
      if (DECL_P(*use) && DECL_CONTEXT(*use) == host && *use != it->decl && TREE_CODE(*use) != CONST_DECL)
        is_independent &= (VAR_P(*use) && is_global_var(*use)) || DECL_EXTERNAL(*use);
    });
    if (is_independent) routines.push_back(it);
  }
  for (cgraph_node *it : routines) {
    DECL_STATIC_CHAIN(it->decl) = false;
    unnest_function(it);
    cgraph_node::finalize_function(it->decl, true);
  }
}

void lift_contained_procedures(tree function) {
  if (decl_function_context(function) || !cgraph_node::get(function)) return;
  Lifting(function).run();
  if (lang_GNU_Fortran() && !optimize) unnest_independent_routines(function);
}

// GCC crashes on a `simd` whose index lies in the frame. Such a loop gets a copy, which is stored afterwards.
bool localize_indices(tree *region) {
  std::map<tree, tree> copies;
  tree variables = NULL_TREE, before = NULL_TREE, after = NULL_TREE;
  for_each_node(*region, [&](tree *it) {
    tree starts = TREE_CODE(*it) == OMP_SIMD || TREE_CODE(*it) == OMP_LOOP ? OMP_FOR_INIT(*it) : NULL_TREE;
    for (int n = 0; starts && n < TREE_VEC_LENGTH(starts); n++) {
      tree index = TREE_OPERAND(TREE_VEC_ELT(starts, n), 0);
      if (is_global_var(index) || !DECL_CONTEXT(index) || DECL_CONTEXT(index) == current_function_decl ||
          copies.count(index) || is_in_next_directive(index))
        continue;
      tree copy = copies[index] = copy_of(index, VAR_DECL, TREE_TYPE(index), current_function_decl);
      variables = chainon(variables, copy);
      append_to_statement_list(build2(MODIFY_EXPR, void_type_node, copy, index), &before);
      append_to_statement_list(build2(MODIFY_EXPR, void_type_node, index, copy), &after);
    }
  });
  if (copies.empty()) return false;
  substitute(region, copies);
  append_to_statement_list_force(*region, &before), append_to_statement_list(after, &before);
  *region = build3(BIND_EXPR, void_type_node, variables, before, NULL_TREE);
  TREE_SIDE_EFFECTS(*region) = true;
  return true;
}

bool is_frame(tree it) {
  return DECL_P(it) && DECL_ARTIFICIAL(it) && (name_of(it) == "FRAME" || name_of(it) == "CHAIN");
}

tree *clauses_of(gimple *it) {
  switch (gimple_code(it)) {
  case GIMPLE_OMP_TARGET: return gimple_omp_target_clauses_ptr(it);
  case GIMPLE_OMP_TEAMS: return gimple_omp_teams_clauses_ptr(it);
  case GIMPLE_OMP_PARALLEL:
  case GIMPLE_OMP_TASK: return gimple_omp_taskreg_clauses_ptr(it);
  default: return nullptr;
  }
}

void drop_frame(gomp_target *region) {
  // The clauses that name it, from the last to the first, and how often anything does.
  struct Mentions {
    std::vector<tree *> clauses;
    size_t count = 0;
  } mentions;
  auto find_clauses = [](gimple_stmt_iterator *at, bool *, walk_stmt_info *walk) {
    auto &found = static_cast<Mentions *>(walk->info)->clauses;
    // Without optimization GCC passes the frame to every contained procedure.
    gcall *call = dyn_cast<gcall *>(gsi_stmt(*at));
    if (call && gimple_call_chain(call) && lifted.count(gimple_call_fndecl(call)))
      gimple_call_set_chain(call, build_zero_cst(TREE_TYPE(gimple_call_chain(call))));
    for (tree *link = clauses_of(gsi_stmt(*at)); link && *link; link = &OMP_CLAUSE_CHAIN(*link)) {
      omp_clause_code code = OMP_CLAUSE_CODE(*link);
      bool may_be_frame = code == OMP_CLAUSE_MAP || code == OMP_CLAUSE_SHARED || code == OMP_CLAUSE_FIRSTPRIVATE;
      if (may_be_frame && is_frame(OMP_CLAUSE_DECL(*link))) found.insert(found.begin(), link);
    }
    return NULL_TREE;
  };
  auto count = [](tree *it, int *, void *walk) {
    static_cast<Mentions *>(static_cast<walk_stmt_info *>(walk)->info)->count += is_frame(*it);
    return NULL_TREE;
  };
  walk_stmt_info walk = {};
  walk.info = &mentions;
  gimple_stmt_iterator at = gsi_none();
  at.ptr = region;
  walk_gimple_stmt(&at, find_clauses, count, &walk);
  if (mentions.count > mentions.clauses.size())
    return sorry_at(gimple_location(region),
                    "a region calls a contained procedure that uses variables of its host, "
                    "and that is also passed as an argument or uses an array of variable length");
  for (tree *link : mentions.clauses) *link = OMP_CLAUSE_CHAIN(*link);
}

} // namespace heddle
