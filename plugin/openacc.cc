// What OpenACC needs beyond its clauses.

#include "heddle.h"

namespace heddle {

// Heddle finds the loops of a `kernels` region itself, and wants the region in one piece.
void keep_kernels_whole() { param_openacc_kernels = OPENACC_KERNELS_PARLOOPS; }

static bool changes(gimple_seq body, tree variable) {
  auto find_assignment = [](gimple_stmt_iterator *at, bool *found, walk_stmt_info *walk) -> tree {
    gimple *it = gsi_stmt(*at);
    gomp_for *loop = dyn_cast<gomp_for *>(it);
    *found = gimple_get_lhs(it) == walk->info;
    for (size_t n = 0; loop && n < gimple_omp_for_collapse(loop); n++)
      *found |= gimple_omp_for_index(loop, n) == walk->info;
    return *found ? integer_one_node : NULL_TREE;
  };
  walk_stmt_info walk = {};
  walk.info = variable;
  return TREE_ADDRESSABLE(variable) || walk_gimple_seq(body, find_assignment, nullptr, &walk);
}

// A `kernels` region copies such a scalar both ways, which matters only if it changes it. One that any data clause
// names is addressable.
static bool passes_value_implicitly(gomp_target *statement, tree clause) {
  if (OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_FIRSTPRIVATE) return OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(clause);
  if (OMP_CLAUSE_CODE(clause) != OMP_CLAUSE_MAP ||
      (OMP_CLAUSE_MAP_KIND(clause) & ~GOMP_MAP_FLAG_FORCE) != GOMP_MAP_TOFROM)
    return false;
  tree variable = OMP_CLAUSE_DECL(clause);
  return DECL_P(variable) && POINTER_TYPE_P(TREE_TYPE(variable)) && !is_global_var(variable) &&
         !changes(gimple_omp_body(statement), variable);
}

// GCC gives a region the host's value of a pointer that no clause names. Programs expect it to reach the device's copy
// of present data, so it gets `no_create(pointer[:0])`, which leaves any other address as it is.
void map_implicit_pointers(gomp_target *statement) {
  if (lang_GNU_Fortran()) return;
  for (tree *link = gimple_omp_target_clauses_ptr(statement); *link; link = &OMP_CLAUSE_CHAIN(*link)) {
    tree it = *link;
    if (!passes_value_implicitly(statement, it)) continue;
    tree pointer = OMP_CLAUSE_DECL(it), type = TREE_TYPE(pointer);
    if (TREE_CODE(type) != POINTER_TYPE || FUNC_OR_METHOD_TYPE_P(TREE_TYPE(type))) continue;
    if (DECL_HAS_VALUE_EXPR_P(pointer) || !DECL_NAME(pointer) || omp_privatize_by_reference(pointer)) continue;
    tree section = build_omp_clause(OMP_CLAUSE_LOCATION(it), OMP_CLAUSE_MAP);
    OMP_CLAUSE_SET_MAP_KIND(section, GOMP_MAP_IF_PRESENT);
    OMP_CLAUSE_DECL(section) =
        build2(MEM_REF, char_type_node, pointer, build_int_cst(build_pointer_type(char_type_node), 0));
    tree base = build_omp_clause(OMP_CLAUSE_LOCATION(it), OMP_CLAUSE_MAP);
    OMP_CLAUSE_SET_MAP_KIND(base, GOMP_MAP_FIRSTPRIVATE_POINTER);
    OMP_CLAUSE_DECL(base) = pointer;
    OMP_CLAUSE_SIZE(section) = OMP_CLAUSE_SIZE(base) = size_zero_node;
    OMP_CLAUSE_CHAIN(section) = base;
    OMP_CLAUSE_CHAIN(base) = OMP_CLAUSE_CHAIN(it);
    *link = section;
  }
}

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

} // namespace heddle
