// Decides what is mapped for a compute construct. docs/data.md gives the rules.

#include "region_items.h"

namespace heddle {

bool is_own_object(tree variable) {
  return lang_GNU_CXX() && DECL_P(variable) && (name_of(variable) == "this" || name_of(variable) == "__closure");
}

bool is_closure(tree variable) {
  tree type = POINTER_TYPE_P(TREE_TYPE(variable)) ? TREE_TYPE(TREE_TYPE(variable)) : TREE_TYPE(variable);
  tree name = lang_GNU_CXX() && TREE_CODE(type) == RECORD_TYPE ? TYPE_IDENTIFIER(TYPE_MAIN_VARIANT(type)) : NULL_TREE;
  // The flag is IDENTIFIER_LAMBDA_P.
  return name && IDENTIFIER_ANON_P(name) && name->base.protected_flag;
}

static bool is_c_pointer(tree variable) { return !lang_GNU_Fortran() && POINTER_TYPE_P(TREE_TYPE(variable)); }

bool is_reduced_by(tree construct, tree variable) {
  for (tree it = OMP_CLAUSES(construct); it; it = OMP_CLAUSE_CHAIN(it))
    if (OMP_CLAUSE_CODE(it) == OMP_CLAUSE_REDUCTION && OMP_CLAUSE_DECL(it) == variable) return true;
  return false;
}

static gomp_map_kind default_for_aggregates(tree construct) {
  for (tree it = OMP_CLAUSES(construct); it; it = OMP_CLAUSE_CHAIN(it)) {
    if (OMP_CLAUSE_CODE(it) != OMP_CLAUSE_DEFAULTMAP) continue;
    auto category = OMP_CLAUSE_DEFAULTMAP_CATEGORY(it), behavior = OMP_CLAUSE_DEFAULTMAP_BEHAVIOR(it);
    bool applies =
        category == OMP_CLAUSE_DEFAULTMAP_CATEGORY_AGGREGATE || category == OMP_CLAUSE_DEFAULTMAP_CATEGORY_UNSPECIFIED;
    if (applies && (behavior == OMP_CLAUSE_DEFAULTMAP_TO || behavior == OMP_CLAUSE_DEFAULTMAP_ALLOC))
      return GOMP_MAP_TO;
  }
  return GOMP_MAP_TOFROM;
}

static bool is_array(const Place &place) {
  return !place.dimensions.empty() || place.is_open || TREE_CODE(place.type) == ARRAY_TYPE;
}

// Whether it holds a device address as its value, as `type(c_ptr)` does, rather than lying at one.
static bool is_address(const Place &place) { return POINTER_TYPE_P(place.type) && !is_array(place); }

RegionItems::RegionItems(tree region, Marks &marks, const std::vector<Visible> &visible, Description &description,
                         gimple_seq *before)
    : visible(visible), region(region), marks(marks), description(description), before(before),
      is_openacc(TREE_CODE(region) != OMP_TARGET) {
  tree fallback = omp_find_clause(OMP_CLAUSES(region), OMP_CLAUSE_DEFAULT);
  demands_presence = fallback && OMP_CLAUSE_DEFAULT_KIND(fallback) == OMP_CLAUSE_DEFAULT_PRESENT;
  reached = reach_of(OMP_BODY(region), is_openacc);
  for (tree it = OMP_CLAUSES(region); it; it = OMP_CLAUSE_CHAIN(it)) {
    bool reduces = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_REDUCTION || OMP_CLAUSE_CODE(it) == OMP_CLAUSE_IN_REDUCTION;
    if (tree variable = reduces ? root_of(OMP_CLAUSE_DECL(it)) : NULL_TREE; variable && DECL_P(variable))
      reached[variable].is_written = reached[variable].is_reduced = true;
  }
  for (auto &[variable, _] : reached) mentioned.insert(variable);
}

const Named *RegionItems::named(tree variable) const {
  const Named *found = nullptr;
  for (const Named &item : marks.items) {
    tree root = root_of(item.variable);
    if (DECL_P(root) && user_variable(root) == user_variable(variable) && (!found || !found->is_own_data()))
      found = &item;
  }
  return found;
}

const Visible *RegionItems::enclosing(tree variable) const {
  auto is_it = [&](const Visible &it) { return it.variable == user_variable(variable); };
  auto found = std::find_if(visible.rbegin(), visible.rend(), is_it);
  return found == visible.rend() || !is_openacc ? nullptr : &*found;
}

// In an object of a derived class they lie elsewhere than the type says. The virtual table has their offsets.
static void include_virtual_bases(Place &place) {
  auto load = [](tree address, tree type) {
    return build1(INDIRECT_REF, type, fold_convert(build_pointer_type_for_mode(type, ptr_mode, true), address));
  };
  for (tree base = TYPE_BINFO(place.type); base; base = TREE_CHAIN(base)) {
    if (!BINFO_VIRTUAL_P(base) || !BINFO_VPTR_FIELD(base)) continue;
    tree offset = load(fold_build_pointer_plus(load(place.first, ptr_type_node), BINFO_VPTR_FIELD(base)), ssizetype);
    tree end = build2(PLUS_EXPR, ssizetype, offset, fold_convert(ssizetype, TYPE_SIZE_UNIT(BINFO_TYPE(base))));
    place.bytes = build2(MAX_EXPR, ssizetype, place.bytes, end);
  }
}

// In C, `p->x` says that there is one object; nothing else says how many there are.
Place RegionItems::place_reached_by(tree variable) {
  Place place = place_of(variable);
  if (!is_c_pointer(variable)) return place;
  const Reach &reach = reached[variable];
  const Named *own = named(variable);
  bool has_named_member = own && TREE_CODE(own->variable) == COMPONENT_REF;
  tree flexible = reached_flexible_member(place.type, reach);
  bool is_longer = flexible && int_size_in_bytes(TREE_TYPE(flexible)) <= 0;
  bool is_object =
      TREE_CODE(place.type) == RECORD_TYPE && (!reach.is_indexed || is_own_object(variable)) &&
      (is_own_object(variable) || has_named_member || (!reach.escapes && !reach.members.empty() && !is_longer));
  place.is_open |= !is_object && (place.holder || TREE_CODE(TREE_TYPE(variable)) != REFERENCE_TYPE);
  if (!place.is_open) look_for_flexible_room(variable, place);
  if (is_object && is_own_object(variable)) include_virtual_bases(place);
  return place;
}

Depth RegionItems::depth_for(tree variable) {
  Depth depth;
  depth.reach = is_compiler_temporary(variable) ? nullptr : &reached[variable];
  depth.is_openacc = is_openacc, depth.only_attaches = demands_presence && !is_closure(variable);
  depth.nulls_absent = !is_openacc && is_own_object(variable);
  return depth;
}

void RegionItems::add_named(const Named &item) {
  Evaluation evaluation;
  std::optional<Place> place = item.is_listed ? std::nullopt : place_of(item, evaluation);
  if (!place) return;
  Request request = item.request;
  Depth depth = depth_of(item, is_openacc);
  bool is_shared = item.is_own_data() && reached.count(item.variable) && !items.count(item.variable);
  if (is_shared) {
    const Reach &reach = reached[item.variable];
    if (request.action != Action::on_device) depth.reach = &reach;
    depth.only_attaches |= demands_presence;
    // A reduction starts from the variable's value, even under `copyout`.
    if (is_openacc && reach.is_reduced) request.flags |= is_reduced_by(region, item.variable) ? TO | FROM : TO;
    if (item.path.empty() && request.action == Action::map) complete.insert(item.variable);
  }
  if (request.action == Action::on_device && is_address(*place)) request = {Action::map, TO};
  if (!is_openacc && !lang_GNU_Fortran() && !item.path.empty()) request.flags |= NULL_IF_EMPTY;
  if (place->holder && is_linked(item.variable) && item.is_own_data())
    description.add({Action::map, TO}, item.name, storage_of(item.variable), {});
  tree root = root_of(item.variable);
  bool is_direct = item.subject() == root || (!place->holder && !evaluation.code);
  if (root != item.variable && DECL_P(root) && is_c_pointer(root) && is_direct) section_starts[root] = place->first;
  share_flexible_room(marks.items, item.variable, *place, DECL_P(root) && reached.count(root));
  reserve_flexible_room(item, *place, description);
  unsigned number = description.add(request, item.name, *place, depth, evaluation);
  if (is_shared) items[item.variable] = number;
}

void RegionItems::add_named_items() {
  description.names = marks.listed_names;
  for (const Named &item : marks.items) add_named(item);
  if (!lang_GNU_Fortran()) add_parents(), add_flexible_structures();
  attach_open_sections(reached, description);
}

Request RegionItems::implicit_request(tree variable, const Place &place, unsigned kind) {
  const Named *own = named(variable);
  const Visible *outer = own ? nullptr : enclosing(variable);
  bool is_named = own && own->is_own_data(), is_pointer = POINTER_TYPE_P(TREE_TYPE(variable));
  // gfortran takes the descriptor of an argument for one of its own variables, which never need copying back.
  if (!is_openacc && kind == GOMP_MAP_TO && DECL_ARTIFICIAL(variable) && TREE_CODE(variable) == PARM_DECL)
    kind = default_for_aggregates(region);
  Request request = request_of(kind).value_or(Request{Action::map, TO | FROM});
  request.flags = (request.flags & ~FORCED) | IMPLICIT;
  if (marks.alloc_means_present && !(request.flags & (TO | FROM))) request.flags |= PRESENT;

  // Nobody could have put a constant on the device, and a scalar need not be there.
  bool is_constant = (TREE_READONLY(variable) && !is_pointer) || is_compiler_temporary(variable);
  bool is_scalar = !AGGREGATE_TYPE_P(place.type) && !is_array(place);
  if ((request.flags & PRESENT) && (is_constant || (is_openacc && (is_scalar || own))))
    request.flags = TO | FROM | IMPLICIT;
  bool is_read_only = lang_GNU_Fortran() && mentioned.count(variable) && !reached[variable].may_change() &&
                      !DECL_HAS_VALUE_EXPR_P(variable);
  if ((is_constant && is_global_var(variable)) || is_read_only) request.flags &= ~FROM;

  // A kernel may rely on all of a small array being there.
  const HOST_WIDE_INT small_bytes = 64 << 10;
  bool is_small = !is_pointer && !place.holder && int_size_in_bytes(TREE_TYPE(variable)) <= small_bytes;
  if (!is_openacc || own || (outer && !outer->is_whole) || (is_array(place) && !is_small)) request.flags |= PARTIAL;

  Action given = is_named ? own->request.action : outer ? outer->action : Action::map;
  bool is_unbounded =
      (!place.dimensions.empty() && !place.dimensions.back().extent) || (place.is_open && !place.is_whole);
  if (given == Action::on_device && !is_address(place))
    request.action = given;
  else if (given == Action::if_present || is_named)
    request.action = Action::if_present;
  else if (is_unbounded && !(is_openacc && lang_GNU_Fortran()) && request.action == Action::map)
    request.action = Action::if_present;
  if (request.action == Action::map && (is_scalar || !(request.flags & PARTIAL))) complete.insert(variable);
  return request;
}

unsigned RegionItems::item_for(tree variable, unsigned kind) {
  if (items.count(variable)) return items[variable];
  Place place = place_reached_by(variable);
  Request request = implicit_request(variable, place, kind);
  const Visible *outer = named(variable) ? nullptr : enclosing(variable);
  if (outer && outer->first) place.first = outer->first;
  if (outer && outer->first && outer->dimensions) place.dimensions = *outer->dimensions, place.is_whole = false;
  if (place.is_open && !named(variable) && may_have_offset(variable)) {
    place.first = start_of_section(variable, place.base, region, before);
    if (!is_openacc) request.action = Action::pointer;
  }
  if (place.is_open && section_starts.count(variable)) place.first = section_starts[variable];
  Depth depth = request.action == Action::on_device ? Depth() : depth_for(variable);
  return items[variable] = description.add(request, name_of(variable), place, depth);
}

void RegionItems::add_private_copy(tree array) {
  items[array] = description.add({Action::private_copy, TO}, name_of(array), place_of(array), {});
}

void RegionItems::add_pointee(tree pointer) {
  Place place = place_reached_by(pointer);
  bool returns = reached[pointer].may_change() && !TYPE_READONLY(place.type);
  Request one_object = {Action::map, IMPLICIT | PARTIAL | TO | (returns ? FROM : 0)};
  items[pointer] = place.is_open ? description.add({Action::if_present}, name_of(pointer), place, {})
                                 : description.add(one_object, name_of(pointer), place, depth_for(pointer));
}

void RegionItems::follow(tree variable) {
  tree type = is_c_pointer(variable) ? TREE_TYPE(TREE_TYPE(variable)) : TREE_TYPE(variable);
  if (lang_GNU_Fortran() ? !is_on_device(variable) : !RECORD_OR_UNION_TYPE_P(type)) return;
  const Reach &reach = reached[variable];
  Place place = place_reached_by(variable);
  Depth depth = depth_for(variable);
  if (place.is_open || !(place.holder || has_components(place.type, depth))) return;
  bool is_allocated = place.holder && is_allocatable(TREE_TYPE(place.holder), variable);
  // The region associates the pointer itself, whatever the host's is.
  if (place.holder && !is_allocated && reach.is_replaced) return;
  Request request = {Action::if_present, IMPLICIT | PARTIAL};
  // OpenMP copies a declared allocatable only if it is read before the device can have any values for it.
  if (place.holder && (is_allocated && !is_openacc ? reach.may_be_read() : reach.is_followed || reach.escapes)) {
    request.action = Action::map;
    request.flags |= demands_presence ? PRESENT : TO | (reach.may_change() ? FROM : 0);
  }
  description.add(request, name_of(variable), place, depth);
}

} // namespace heddle
