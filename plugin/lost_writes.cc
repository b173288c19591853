// `-fsanitize=offload`: reports the host's read of a scalar that a region has assigned although no clause names it.
//
// Such a scalar is private to the region and lives in registers, where the virtual GPU cannot see it. So each gets a
// flag on the host, which the region sets to the line of its assignment, and the host's own assignments clear. Only
// reads in the function that holds the region are seen, and it does not matter whether the region's assignment ran.

#include "heddle.h"

namespace heddle::lost_writes {

// By variable.
using Flags = std::map<tree, tree>;

// A Fortran dummy argument or a C++ reference.
static bool is_reference(tree decl) { return omp_privatize_by_reference(decl); }

static bool names(tree expr, tree decl) {
  return is_reference(decl) ? TREE_CODE(expr) == MEM_REF && TREE_OPERAND(expr, 0) == decl : expr == decl;
}

static tree clauses_of(gimple *statement) {
  switch (gimple_code(statement)) {
  case GIMPLE_OMP_FOR: return gimple_omp_for_clauses(statement);
  case GIMPLE_OMP_PARALLEL: return gimple_omp_parallel_clauses(statement);
  case GIMPLE_OMP_TEAMS: return gimple_omp_teams_clauses(statement);
  case GIMPLE_OMP_TARGET: return gimple_omp_target_clauses(statement);
  default: return NULL_TREE;
  }
}

// `visit` returns whether to look at the statements inside.
template <typename Visit> static void for_statements(gimple_seq *body, Visit visit) {
  walk_stmt_info info = {};
  info.info = &visit;
  auto step = [](gimple_stmt_iterator *at, bool *is_done, walk_stmt_info *info) {
    *is_done = !(*static_cast<Visit *>(info->info))(*at);
    return NULL_TREE;
  };
  walk_gimple_seq_mod(body, step, nullptr, &info);
}

// The line where the region assigns its own copy, or 0.
static unsigned line_of_write(gimple *region, tree decl) {
  unsigned line = 0;
  for_statements(gimple_omp_body_ptr(region), [&](gimple_stmt_iterator &at) {
    gimple *statement = gsi_stmt(at);
    tree target = gimple_get_lhs(statement);
    bool writes = target && names(target, decl) && !gimple_clobber_p(statement), is_hidden = false;
    for (tree it = clauses_of(statement); it; it = OMP_CLAUSE_CHAIN(it)) {
      omp_clause_code code = OMP_CLAUSE_CODE(it);
      if (code == OMP_CLAUSE_REDUCTION) writes |= OMP_CLAUSE_DECL(it) == decl;
      if (code == OMP_CLAUSE_PRIVATE || code == OMP_CLAUSE_FIRSTPRIVATE) is_hidden |= OMP_CLAUSE_DECL(it) == decl;
    }
    if (writes && !line) line = LOCATION_LINE(expansion_point_location(gimple_location(statement)));
    return !is_hidden;
  });
  return line;
}

static gassign *set(tree flag, unsigned line) {
  return gimple_build_assign(flag, build_int_cst(unsigned_type_node, line));
}

static bool is_region(gimple *statement) { return is_gimple_omp(statement) && is_gimple_omp_offloaded(statement); }

static void flag_writes(gimple_stmt_iterator &at, Flags &flags) {
  gimple *region = gsi_stmt(at);
  for (tree it = clauses_of(region); it; it = OMP_CLAUSE_CHAIN(it)) {
    if (OMP_CLAUSE_CODE(it) != OMP_CLAUSE_FIRSTPRIVATE || !OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(it)) continue;
    tree decl = OMP_CLAUSE_DECL(it), type = is_reference(decl) ? TREE_TYPE(TREE_TYPE(decl)) : TREE_TYPE(decl);
    if (DECL_ARTIFICIAL(decl) || !DECL_NAME(decl) || !(INTEGRAL_TYPE_P(type) || FLOAT_TYPE_P(type))) continue;
    if (unsigned line = line_of_write(region, decl)) {
      tree &flag = flags[decl];
      if (!flag) {
        flag = keep(build_decl(UNKNOWN_LOCATION, VAR_DECL, create_tmp_var_name("heddle_lost"), unsigned_type_node));
        TREE_STATIC(flag) = DECL_ARTIFICIAL(flag) = DECL_IGNORED_P(flag) = 1;
        SET_DECL_ASSEMBLER_NAME(flag, DECL_NAME(flag));
        varpool_node::finalize_decl(flag);
      }
      gsi_insert_after_without_update(&at, set(flag, line), GSI_SAME_STMT);
    }
  }
}

static gimple_seq report(tree decl, tree flag, location_t location) {
  static tree function = keep(build_fn_decl(
      "__heddle_lost_write", build_function_type_list(void_type_node, const_ptr_type_node, const_ptr_type_node,
                                                      unsigned_type_node, unsigned_type_node, NULL_TREE)));
  auto text = [](const char *text) { return build_string_literal(strlen(text) + 1, text); };
  expanded_location place = expand_location(expansion_point_location(location));
  tree line = create_tmp_var_raw(unsigned_type_node);
  gimple_seq code = nullptr;
  gimple_seq_add_stmt_without_update(&code, gimple_build_assign(line, flag));
  gimple_seq_add_stmt_without_update(&code, gimple_build_call(function, 4, text(IDENTIFIER_POINTER(DECL_NAME(decl))),
                                                              text(place.file ? place.file : ""), line,
                                                              build_int_cst(unsigned_type_node, place.line)));
  DECL_CONTEXT(line) = current_function_decl;
  DECL_SEEN_IN_BIND_EXPR_P(line) = 1;
  return gimple_build_bind(line, code, NULL_TREE);
}

static void watch(gimple_stmt_iterator &at, tree decl, tree flag) {
  gimple *statement = gsi_stmt(at);
  tree target = gimple_get_lhs(statement),
       callee = is_gimple_call(statement) ? gimple_call_fndecl(statement) : NULL_TREE;
  std::string name = callee && DECL_NAME(callee) ? IDENTIFIER_POINTER(DECL_NAME(callee)) : "";
  bool is_library = name.find("_gfortran_") == 0 || (callee && fndecl_built_in_p(callee));
  bool prints = name.find("_gfortran_transfer_") == 0 && name.find("_write") != name.npos;
  bool reads = false, may_write = target && names(target, decl);
  for (unsigned n = target ? 1 : 0; !is_gimple_omp(statement) && n < gimple_num_ops(statement); n++) {
    tree operand = gimple_op(statement, n);
    if (!operand) continue;
    bool is_address =
        is_reference(decl) ? operand == decl : TREE_CODE(operand) == ADDR_EXPR && TREE_OPERAND(operand, 0) == decl;
    reads |= names(operand, decl) || (is_address && prints);
    may_write |= is_address && !prints;
  }
  if (is_reference(decl) || TREE_ADDRESSABLE(decl) || is_global_var(decl))
    may_write |= (is_gimple_call(statement) && !is_library) || (target && TREE_CODE(target) == MEM_REF);
  for (tree it = clauses_of(statement); it; it = OMP_CLAUSE_CHAIN(it))
    may_write |= OMP_CLAUSE_CODE(it) <= OMP_CLAUSE_MAP && OMP_CLAUSE_CODE(it) != OMP_CLAUSE_FIRSTPRIVATE &&
                 OMP_CLAUSE_DECL(it) && root_of(OMP_CLAUSE_DECL(it)) == decl;
  if (reads) gsi_insert_seq_before_without_update(&at, report(decl, flag, gimple_location(statement)), GSI_SAME_STMT);
  if (may_write) gsi_insert_before_without_update(&at, set(flag, 0), GSI_SAME_STMT);
}

void instrument(function *fun) {
  Flags flags;
  for_statements(&fun->gimple_body, [&](gimple_stmt_iterator &at) {
    if (is_region(gsi_stmt(at))) flag_writes(at, flags);
    return !is_region(gsi_stmt(at));
  });
  if (flags.empty()) return;
  for_statements(&fun->gimple_body, [&](gimple_stmt_iterator &at) {
    for (auto [decl, flag] : flags) watch(at, decl, flag);
    return !is_region(gsi_stmt(at));
  });
  gimple_stmt_iterator entry = gsi_start(*gimple_bind_body_ptr(as_a<gbind *>(fun->gimple_body)));
  for (auto [decl, flag] : flags) gsi_insert_before_without_update(&entry, set(flag, 0), GSI_SAME_STMT);
}

} // namespace heddle::lost_writes
