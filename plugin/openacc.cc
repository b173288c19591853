// What OpenACC needs beyond its clauses.

#include "heddle.h"

namespace heddle {

// Heddle finds the loops of a `kernels` region itself, and wants the region in one piece.
void keep_kernels_whole() { param_openacc_kernels = OPENACC_KERNELS_PARLOOPS; }

// `omplower` drops every clause that names a whole variable of a `declare` directive, even from `update`. It keeps one
// that names the memory instead.
void keep_updates_of_declared(gomp_target *directive) {
  if (gimple_omp_target_kind(directive) != GF_OMP_TARGET_KIND_OACC_UPDATE) return;
  for (tree it = gimple_omp_target_clauses(directive); it; it = OMP_CLAUSE_CHAIN(it)) {
    if (OMP_CLAUSE_CODE(it) != OMP_CLAUSE_MAP) continue;
    tree variable = OMP_CLAUSE_DECL(it);
    int motion = OMP_CLAUSE_MAP_KIND(it) & ~GOMP_MAP_FLAG_FORCE;
    if (!VAR_P(variable) || !is_global_var(variable) || (motion != GOMP_MAP_TO && motion != GOMP_MAP_FROM)) continue;
    tree address = build_fold_addr_expr(variable);
    TREE_ADDRESSABLE(variable) = true;
    OMP_CLAUSE_DECL(it) = build2(MEM_REF, TREE_TYPE(variable), address, build_int_cst(TREE_TYPE(address), 0));
  }
}

// `omplower` passes `firstprivate` with the kind of `copyin`, so a variable that is present would have the device's
// value. `copyin` gets another kind of the same meaning, which tells the two apart afterwards.
void set_copyin_apart(tree clauses) {
  for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it))
    if (has_kind(it, GOMP_MAP_TO)) OMP_CLAUSE_SET_MAP_KIND(it, GOMP_MAP_FORCE_TO);
}

// `-fopenacc-dim=GANGS:WORKERS:LANES`, where any may be empty or `-`.
static long default_size(int level) {
  const char *field = flag_openacc_dims;
  for (; field && level > 0; level--) field = strchr(field, ':') ? strchr(field, ':') + 1 : nullptr;
  return field ? strtol(field, nullptr, 10) : 0;
}

// GCC passes only the sizes that are not constant to the runtime. Those are 0 here.
void export_sizes(Object &region, tree clauses) {
  std::vector<Json> sizes;
  for (omp_clause_code code : {OMP_CLAUSE_NUM_GANGS, OMP_CLAUSE_NUM_WORKERS, OMP_CLAUSE_VECTOR_LENGTH}) {
    long size = code == OMP_CLAUSE_NUM_GANGS ? 0 : default_size(sizes.size());
    if (tree clause = omp_find_clause(clauses, code)) {
      tree value = OMP_CLAUSE_OPERAND(clause, 0);
      size = tree_fits_shwi_p(value) ? tree_to_shwi(value) : 0;
    }
    sizes.push_back(number(MIN(MAX(size, 0), INT_MAX)));
  }
  region.add("sizes", list(sizes)).add("default_gangs", number(MIN(MAX(default_size(0), 0), INT_MAX)));
}

// Where an array is declared says whether it is a gang's, a worker's or a lane's.
void append_declarations(std::vector<Json> &block, gbind *bind) {
  for (tree it = gimple_bind_vars(bind); flag_openacc && it; it = DECL_CHAIN(it)) {
    // The gimplifier's temporaries are all declared outside the loops, unlike gfortran's named ones.
    bool has_true_scope = !DECL_ARTIFICIAL(it) || (lang_GNU_Fortran() && DECL_NAME(it));
    bool is_automatic = VAR_P(it) && !is_global_var(it) && !DECL_HAS_VALUE_EXPR_P(it) && has_true_scope;
    if (is_automatic && !is_gimple_reg(it) && DECL_SIZE(it) && TREE_CODE(DECL_SIZE(it)) == INTEGER_CST)
      block.push_back(list({export_location(DECL_SOURCE_LOCATION(it)), tagged("declare", export_decl(it))}));
  }
}

// `ompexp` crashes on a branch between the end of a loop's body and the end of its construct, where `omplower` frees a
// private allocatable. The host runs the loop on one thread, so the construct can end first.
void close_loops_before_cleanups(function *fun) {
  auto visit = [](gimple_stmt_iterator *at, bool *, walk_stmt_info *) {
    gomp_for *loop = dyn_cast<gomp_for *>(gsi_stmt(*at));
    if (!loop || gimple_omp_for_kind(loop) != GF_OMP_FOR_KIND_OACC_LOOP) return NULL_TREE;
    auto next = [](gimple_stmt_iterator it, enum gimple_code code) {
      while (!gsi_end_p(it) && gimple_code(gsi_stmt(it)) != code) gsi_next(&it);
      return it;
    };
    gimple_stmt_iterator body_end = next(*at, GIMPLE_OMP_CONTINUE), end = next(body_end, GIMPLE_OMP_RETURN);
    if (!gsi_end_p(end)) gsi_move_after(&end, &body_end);
    return NULL_TREE;
  };
  walk_stmt_info info = {};
  walk_gimple_seq_mod(&fun->gimple_body, visit, nullptr, &info);
}

} // namespace heddle
