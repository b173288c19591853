// Lets `heddle check` report the host's read of a scalar that a region has assigned although no clause names it.
//
// Such a scalar is private to the region and lives in registers, where the virtual GPU cannot see it. With
// `-fsanitize=offload` each gets a flag on the host, which the region sets to the line of its assignment, and the
// host's own assignments clear. Any other build pays for no flags, and reports only a read that certainly follows the
// region. Only the function that holds the region is seen, and it does not matter whether the assignment ran.

#include "data.h"

namespace heddle::lost_writes {

// Both are by variable.
using Flags = std::map<tree, tree, ByUid>;
using Lines = std::map<tree, unsigned, ByUid>;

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

// The scalars that are private by default and that the region assigns, with the lines.
static Lines lost_in(gimple *region) {
  Lines lost;
  for (tree it = clauses_of(region); it; it = OMP_CLAUSE_CHAIN(it)) {
    if (OMP_CLAUSE_CODE(it) != OMP_CLAUSE_FIRSTPRIVATE || !OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(it)) continue;
    tree decl = OMP_CLAUSE_DECL(it), type = is_reference(decl) ? TREE_TYPE(TREE_TYPE(decl)) : TREE_TYPE(decl);
    if (DECL_ARTIFICIAL(decl) || !DECL_NAME(decl) || !(INTEGRAL_TYPE_P(type) || FLOAT_TYPE_P(type))) continue;
    if (unsigned line = line_of_write(region, decl)) lost[decl] = line;
  }
  return lost;
}

static tree new_flag() {
  tree flag = keep(build_decl(UNKNOWN_LOCATION, VAR_DECL, create_tmp_var_name("heddle_lost"), unsigned_type_node));
  TREE_STATIC(flag) = DECL_ARTIFICIAL(flag) = DECL_IGNORED_P(flag) = 1;
  SET_DECL_ASSEMBLER_NAME(flag, DECL_NAME(flag));
  varpool_node::finalize_decl(flag);
  return flag;
}

// Weak, since plain GCC can link the object too.
static tree reporter() {
  tree type = build_function_type_list(void_type_node, const_ptr_type_node, const_ptr_type_node, unsigned_type_node,
                                       unsigned_type_node, NULL_TREE);
  tree function = keep(build_fn_decl("__heddle_lost_write", type));
  DECL_WEAK(function) = 1;
  SET_DECL_ASSEMBLER_NAME(function, DECL_NAME(function));
  return function;
}

// Before the statement that reads the scalar. `written` is its flag, or the line itself.
static void report(gimple_stmt_iterator &at, tree decl, tree written) {
  static tree function = reporter();
  auto text = [](const char *text) { return build_string_literal(strlen(text) + 1, text); };
  expanded_location place = expand_location(expansion_point_location(gimple_location(gsi_stmt(at))));
  tree line = create_tmp_var_raw(unsigned_type_node), address = build_fold_addr_expr(function);
  tree call = create_artificial_label(UNKNOWN_LOCATION), end = create_artificial_label(UNKNOWN_LOCATION);
  gimple_seq code = nullptr;
  for (gimple *statement : std::initializer_list<gimple *>{
           gimple_build_cond(NE_EXPR, address, build_zero_cst(TREE_TYPE(address)), call, end), gimple_build_label(call),
           gimple_build_assign(line, written),
           gimple_build_call(function, 4, text(IDENTIFIER_POINTER(DECL_NAME(decl))), text(place.file ? place.file : ""),
                             line, build_int_cst(unsigned_type_node, place.line)),
           gimple_build_label(end)})
    gimple_seq_add_stmt_without_update(&code, statement);
  DECL_CONTEXT(line) = current_function_decl;
  DECL_SEEN_IN_BIND_EXPR_P(line) = 1;
  gsi_insert_before_without_update(&at, gimple_build_bind(line, code, NULL_TREE), GSI_SAME_STMT);
}

struct Use {
  bool reads, may_write;
};

static Use use_by(gimple *statement, tree decl) {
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
  return {reads, may_write};
}

static void report_certain_reads(function *fun) {
  Lines lost;
  for_statements(&fun->gimple_body, [&](gimple_stmt_iterator &at) {
    gimple *statement = gsi_stmt(at);
    // Control may come to these from elsewhere.
    bool is_join = gimple_code(statement) == GIMPLE_LABEL || gimple_code(statement) == GIMPLE_CATCH;
    if (is_join || (is_gimple_omp(statement) && !is_region(statement))) lost.clear();
    for (auto it = lost.begin(); it != lost.end();) {
      auto [reads, may_write] = use_by(statement, it->first);
      if (reads) report(at, it->first, build_int_cst(unsigned_type_node, it->second));
      it = reads || may_write ? lost.erase(it) : std::next(it);
    }
    if (is_region(statement)) lost.merge(lost_in(statement));
    return !is_region(statement);
  });
}

void instrument(function *fun) {
  if (!unit.sanitizes) return report_certain_reads(fun);
  Flags flags;
  for_statements(&fun->gimple_body, [&](gimple_stmt_iterator &at) {
    if (!is_region(gsi_stmt(at))) return true;
    for (auto [decl, line] : lost_in(gsi_stmt(at))) {
      if (!flags.count(decl)) flags[decl] = new_flag();
      gsi_insert_after_without_update(&at, set(flags[decl], line), GSI_SAME_STMT);
    }
    return false;
  });
  if (flags.empty()) return;
  for_statements(&fun->gimple_body, [&](gimple_stmt_iterator &at) {
    for (auto [decl, flag] : flags) {
      auto [reads, may_write] = use_by(gsi_stmt(at), decl);
      if (reads) report(at, decl, flag);
      if (may_write) gsi_insert_before_without_update(&at, set(flag, 0), GSI_SAME_STMT);
    }
    return !is_region(gsi_stmt(at));
  });
  gimple_stmt_iterator entry = gsi_start(*gimple_bind_body_ptr(as_a<gbind *>(fun->gimple_body)));
  for (auto [decl, flag] : flags) gsi_insert_before_without_update(&entry, set(flag, 0), GSI_SAME_STMT);
}

} // namespace heddle::lost_writes
