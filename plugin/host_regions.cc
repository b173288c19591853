// Reverse offloading: `target device(ancestor: 1)`, whose body the host runs for the device.
//
// GCC outlines the body as for any region. The device gets, in its place, the address and the size of each clause's
// item, and sends those that `omplower` turns out to give a slot.

#include "heddle.h"

namespace heddle {

// The device number that the directive reader writes for `ancestor: 1`, which GCC 12 refuses.
static const HOST_WIDE_INT ancestor_device = 2128477697;

static std::map<gomp_target *, unsigned> open_host_regions;

bool runs_on_host(tree clauses) {
  tree device = omp_find_clause(clauses, OMP_CLAUSE_DEVICE), number = device ? OMP_CLAUSE_DEVICE_ID(device) : NULL_TREE;
  return number && tree_fits_shwi_p(number) && tree_to_shwi(number) == ancestor_device;
}

static std::vector<tree> clauses_with_items(gomp_target *statement) {
  std::vector<tree> clauses;
  for (tree it = gimple_omp_target_clauses(statement); it; it = OMP_CLAUSE_CHAIN(it)) {
    bool is_base = has_kind(it, GOMP_MAP_FIRSTPRIVATE_POINTER) || has_kind(it, GOMP_MAP_FIRSTPRIVATE_REFERENCE);
    if (OMP_CLAUSE_CODE(it) == OMP_CLAUSE_FIRSTPRIVATE || (OMP_CLAUSE_CODE(it) == OMP_CLAUSE_MAP && !is_base))
      clauses.push_back(it);
  }
  return clauses;
}

static Json export_address_and_size(tree clause) {
  tree object = OMP_CLAUSE_DECL(clause);
  bool is_map = OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_MAP;
  if (!is_map && omp_privatize_by_reference(object)) object = build_simple_mem_ref(object);
  tree size = is_map && OMP_CLAUSE_SIZE(clause) ? OMP_CLAUSE_SIZE(clause) : TYPE_SIZE_UNIT(TREE_TYPE(object));
  Json address = tagged("address", export_expr(object));
  // The base of a section of an array arrives through a temporary pointer.
  if (has_kind(clause, GOMP_MAP_POINTER) && TREE_CODE(TREE_TYPE(object)) == ARRAY_TYPE)
    address = tagged("address", address);
  return list({address, export_expr(size)});
}

// GCC 12 warns of every `target` construct in a region.
static void allow_nesting([[maybe_unused]] bool is_allowed) {
#if GCCPLUGIN_VERSION_MAJOR < 13
  global_dc->dc_inhibit_warnings = is_allowed || inhibit_warnings;
#endif
}

Json export_host_region(gomp_target *statement) {
  static unsigned count;
  unsigned key = open_host_regions.emplace(statement, count++).first->second;
  // With this flag `omplower` checks what the body holds.
  OMP_CLAUSE_DEVICE_ANCESTOR(omp_find_clause(gimple_omp_target_clauses(statement), OMP_CLAUSE_DEVICE)) = 1;
  allow_nesting(true);
  std::vector<Json> items;
  for (tree clause : clauses_with_items(statement)) items.push_back(export_address_and_size(clause));
  return tagged("host_region", list({number(key), list(items)}));
}

// Where the host itself meets the directive, it runs the body in place.
static void stay_on_host(gomp_target *statement) {
  tree *link = gimple_omp_target_clauses_ptr(statement);
  while (OMP_CLAUSE_CODE(*link) != OMP_CLAUSE_DEVICE) link = &OMP_CLAUSE_CHAIN(*link);
  tree never = build_omp_clause(gimple_location(statement), OMP_CLAUSE_IF);
  OMP_CLAUSE_IF_EXPR(never) = boolean_false_node;
  OMP_CLAUSE_IF_MODIFIER(never) = ERROR_MARK;
  OMP_CLAUSE_CHAIN(never) = OMP_CLAUSE_CHAIN(*link);
  *link = never;
}

// `field` is that of the next slot, if one is left.
static bool has_slot(tree clause, tree field) {
  tree decl = OMP_CLAUSE_DECL(clause);
  if (OMP_CLAUSE_CODE(clause) != OMP_CLAUSE_MAP || !DECL_P(decl) || has_kind(clause, GOMP_MAP_ATTACH)) return true;
  if (has_kind(clause, GOMP_MAP_POINTER) && OMP_CLAUSE_MAP_ZERO_BIAS_ARRAY_SECTION(clause)) return false;
  // The body may name a `declare target` variable itself.
  return !is_global_var(decl) || (field && DECL_NAME(field) == DECL_NAME(decl));
}

void finish_host_region(gomp_target *statement, const std::vector<Slot> &slots) {
  auto open = open_host_regions.extract(statement);
  allow_nesting(false);
  stay_on_host(statement);
  tree arrays = gimple_omp_target_data_arg(statement);
  tree field = arrays ? TYPE_FIELDS(TREE_TYPE(TREE_VEC_ELT(arrays, 0))) : NULL_TREE;
  std::vector<tree> clauses = clauses_with_items(statement);
  std::vector<Json> sources;
  for (size_t n = 0; n < clauses.size(); n++) {
    if (!has_slot(clauses[n], field)) continue;
    sources.push_back(list({number(n), number(field ? slots[sources.size()].kind : 0)}));
    if (field) field = DECL_CHAIN(field);
  }
  if (sources.size() != slots.size())
    return sorry_at(gimple_location(statement), "Heddle cannot send these data to the host");
  Object members;
  members.add("key", number(open.mapped())).add("slots", list(sources));
  unit.host_regions.push_back({keep(gimple_omp_target_child_fn(statement)), members, {}, {}});
}

} // namespace heddle
