// The data of a compute construct: what no clause names, and how the region receives each variable.
//
// GCC's gimplifier still finds the variables that a region needs, and decides which are private. For each of the others
// it is left with one clause that names the variable itself. That clause becomes a *binding*: a slot which the runtime
// fills from one of Heddle's items.

#include "data.h"

namespace heddle {

// The clauses that GCC has added for the region that is being gimplified.
static std::set<tree> *implicit_clauses;
static decltype(lang_hooks.decls.omp_finish_clause) finish_by_front_end;

// Whether a Fortran variable is more than a value: GCC deals rightly with a scalar that is its own storage.
static bool needs_item(tree decl) {
  tree type = TREE_TYPE(decl);
  if (!POINTER_TYPE_P(type)) return AGGREGATE_TYPE_P(type);
  if (!is_holder(type, decl)) return false;
  return omp_privatize_by_reference(decl) || is_scalar_pointer(decl) || is_associate_name(decl) ||
         is_descriptor(TREE_TYPE(type)) || is_class(TREE_TYPE(type));
}

static void finish_clause(tree clause, gimple_seq *before, bool is_openacc) {
  bool is_map = implicit_clauses && OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_MAP && DECL_P(OMP_CLAUSE_DECL(clause));
  if (implicit_clauses && OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_MAP) implicit_clauses->insert(clause);
  if (!(is_map && lang_GNU_Fortran() && needs_item(OMP_CLAUSE_DECL(clause))))
    finish_by_front_end(clause, before, is_openacc);
}

void take_over_implicit_maps() {
  finish_by_front_end = std::exchange(lang_hooks.decls.omp_finish_clause, finish_clause);
#if GCCPLUGIN_VERSION_MAJOR >= 15
  // GCC's own deep copy makes a directive's arrays at run time.
  lang_hooks.decls.omp_deep_mapping_p = [](const gimple *, tree) { return false; };
  lang_hooks.decls.omp_deep_mapping_cnt = [](const gimple *, tree, gimple_seq *) { return NULL_TREE; };
  lang_hooks.decls.omp_deep_mapping = [](auto...) {};
#endif
}

void gimplify_host_region(tree region, gimple_seq *before) {
  std::set<tree> *outer = std::exchange(implicit_clauses, nullptr);
  if (gomp_target *statement = gimplify_by_gcc(region, before)) gimple_seq_add_stmt(before, statement);
  implicit_clauses = outer;
}

static bool is_on_device(tree decl) { return VAR_P(decl) && is_global_var(decl) && is_device_variable(decl); }
static bool is_linked(tree decl) { return is_on_device(decl) && has_attribute(decl, "omp declare target link"); }

// The variable of a clause that says how the region gets it, or null.
static tree variable_in(tree clause) {
  switch (OMP_CLAUSE_CODE(clause)) {
  case OMP_CLAUSE_MAP:
  case OMP_CLAUSE_PRIVATE:
  case OMP_CLAUSE_FIRSTPRIVATE:
  case OMP_CLAUSE_IS_DEVICE_PTR:
  case OMP_CLAUSE_HAS_DEVICE_ADDR: return root_of(OMP_CLAUSE_DECL(clause));
  default: return NULL_TREE;
  }
}

class Bindings {
  tree region;
  Marks &marks;
  const std::vector<Visible> &visible;
  Description &description;
  gimple_seq *before;
  bool is_openacc, demands_presence, has_no_default;
  Reached reached;
  // The clauses that stand for named variables, and those that GCC added.
  std::set<tree> placeholders, implicit;
  // The item that each variable shares with its clause.
  std::map<tree, unsigned> items;
  std::set<tree> complete;

  tree find_clause(tree clauses, tree variable, bool of_any_part) const {
    for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it))
      if (variable_in(it) == variable && (of_any_part || OMP_CLAUSE_DECL(it) == variable)) return it;
    return NULL_TREE;
  }

  static bool names(const Named &item, tree variable) {
    tree root = root_of(item.variable);
    return DECL_P(root) && user_variable(root) == user_variable(variable);
  }

  const Named *named(tree variable) const {
    const Named *found = nullptr;
    for (const Named &item : marks.items)
      if (names(item, variable) && (!found || !is_own_data(*found))) found = &item;
    return found;
  }

  // Whether it is the variable or a section of it, rather than a component.
  static bool is_own_data(const Named &item) {
    return DECL_P(item.variable) && item.path.find('%') == std::string::npos && item.request.action != Action::attach;
  }

  const Visible *enclosing(tree variable) const {
    auto is_it = [&](const Visible &it) { return it.variable == user_variable(variable); };
    auto found = std::find_if(visible.rbegin(), visible.rend(), is_it);
    return found == visible.rend() || !is_openacc ? nullptr : &*found;
  }

  bool is_reduced_by_construct(tree variable) const {
    for (tree it = OMP_CLAUSES(region); it; it = OMP_CLAUSE_CHAIN(it))
      if (OMP_CLAUSE_CODE(it) == OMP_CLAUSE_REDUCTION && OMP_CLAUSE_DECL(it) == variable) return true;
    return false;
  }

  bool is_reduced_reference(tree variable) {
    return is_openacc && reached[variable].is_reduced && POINTER_TYPE_P(TREE_TYPE(variable));
  }

  static bool is_own_object(tree variable) {
    return lang_GNU_CXX() && (name_of(variable) == "this" || name_of(variable) == "__closure");
  }

  // g++ adds clauses to `target` for `this` and for lambdas, which go one level deep and may contradict each other.
  // They have the directive's own location. Where the programmer has named a member, all stay.
  void drop_clauses_of_front_end() {
    auto is_added = [&](tree it) {
      return OMP_CLAUSE_CODE(it) == OMP_CLAUSE_MAP && OMP_CLAUSE_LOCATION(it) == EXPR_LOCATION(region);
    };
    for (tree it = OMP_CLAUSES(region); it; it = OMP_CLAUSE_CHAIN(it)) {
      tree variable = is_added(it) ? NULL_TREE : variable_in(it);
      if (variable && DECL_P(variable) &&
          (is_own_object(variable) || (VAR_P(variable) && DECL_HAS_VALUE_EXPR_P(variable))))
        return;
    }
    for (tree *link = &OMP_CLAUSES(region); *link;) {
      tree variable = is_added(*link) ? variable_in(*link) : NULL_TREE;
      if (variable && DECL_P(variable) && !(reached.count(variable) && reached[variable].is_reduced))
        *link = OMP_CLAUSE_CHAIN(*link);
      else
        link = &OMP_CLAUSE_CHAIN(*link);
    }
  }

  // Tells GCC that a variable is neither private nor in need of a default.
  void add_placeholders() {
    for (auto &[variable, reach] : reached) {
      bool is_reference = !lang_GNU_Fortran() && is_reduced_reference(variable) && omp_privatize_by_reference(variable);
      const Visible *outer = enclosing(variable);
      bool is_visible = (outer && !outer->is_with_gcc) || (is_openacc && lang_GNU_Fortran() && is_on_device(variable));
      if (!(named(variable) || is_visible || is_reference || (is_own_object(variable) && !is_openacc))) continue;
      tree own = find_clause(OMP_CLAUSES(region), variable, !lang_GNU_Fortran());
      // GCC gives `target` the `firstprivate` of a combined construct, unless it sees a `map`.
      if (own && named(variable) && OMP_CLAUSE_CODE(own) == OMP_CLAUSE_FIRSTPRIVATE && !is_openacc &&
          OMP_TARGET_COMBINED(region))
        remove(&OMP_CLAUSES(region), own);
      else if (own)
        continue;
      tree clause = build_omp_clause(EXPR_LOCATION(region), OMP_CLAUSE_MAP);
      OMP_CLAUSE_SET_MAP_KIND(clause, reach.is_reduced ? GOMP_MAP_TOFROM : GOMP_MAP_ALLOC);
      OMP_CLAUSE_DECL(clause) = variable;
      OMP_CLAUSE_CHAIN(clause) = std::exchange(OMP_CLAUSES(region), clause);
      placeholders.insert(clause);
    }
  }

  static void remove(tree *link, tree clause) {
    while (*link != clause) link = &OMP_CLAUSE_CHAIN(*link);
    *link = OMP_CLAUSE_CHAIN(clause);
  }

  Depth depth_for(tree variable) {
    Depth depth;
    depth.reach = is_compiler_temporary(variable) ? nullptr : &reached[variable];
    depth.copies_pointers = is_openacc, depth.only_attaches = demands_presence;
    return depth;
  }

  void add_named(const Named &item) {
    Evaluation evaluation;
    std::optional<Place> place = item.is_listed ? std::nullopt : place_of(item, evaluation);
    if (!place) return;
    Request request = item.request;
    Depth depth = depth_of(item, is_openacc);
    bool is_shared = is_own_data(item) && reached.count(item.variable) && !items.count(item.variable);
    if (is_shared) {
      const Reach &reach = reached[item.variable];
      if (request.action != Action::on_device) depth.reach = &reach;
      depth.only_attaches |= demands_presence;
      // A reduction starts from the variable's value, even under `copyout`.
      if (is_openacc && reach.is_reduced) request.flags |= is_reduced_by_construct(item.variable) ? TO | FROM : TO;
      if (item.path.empty() && request.action == Action::map) complete.insert(item.variable);
    }
    // Its value is the device's address, rather than its place.
    if (request.action == Action::on_device && POINTER_TYPE_P(place->type) && place->dimensions.empty())
      request = {Action::map, TO};
    if (place->holder && is_linked(item.variable) && is_own_data(item))
      description.add({Action::map, TO}, item.name, storage_of(item.variable), {});
    unsigned number = description.add(request, item.name, *place, depth, evaluation);
    if (is_shared) items[item.variable] = number;
  }

  // What the region needs of a variable whose own data no clause of the construct names. `kind` is GCC's default.
  unsigned add_implicit(tree variable, unsigned kind) {
    Place place =
        lang_GNU_Fortran() || !POINTER_TYPE_P(TREE_TYPE(variable)) ? place_of(variable) : pointee_of(variable);
    Request request = request_of(kind).value_or(Request{Action::map, TO | FROM});
    Depth depth = depth_for(variable);
    const Named *own = named(variable);
    const Visible *outer = own ? nullptr : enclosing(variable);
    request.flags = (request.flags & ~FORCED) | IMPLICIT;
    if (marks.alloc_means_present && !(request.flags & (TO | FROM))) request.flags |= PRESENT;
    bool is_constant =
        (TREE_READONLY(variable) && !POINTER_TYPE_P(TREE_TYPE(variable))) || is_compiler_temporary(variable);
    // Nobody could have put a constant on the device, and a scalar need not be there.
    bool is_scalar = !AGGREGATE_TYPE_P(place.type) && place.dimensions.empty() && !place.is_open;
    if ((request.flags & PRESENT) && (is_constant || (is_scalar && is_openacc) || (own && is_openacc)))
      request.flags = TO | FROM | IMPLICIT;
    bool is_read_only = lang_GNU_Fortran() && !reached[variable].may_change() && !DECL_HAS_VALUE_EXPR_P(variable);
    if ((is_constant && is_global_var(variable)) || (is_read_only && is_known(variable))) request.flags &= ~FROM;

    bool is_fixed = !POINTER_TYPE_P(TREE_TYPE(variable)) && !place.holder;
    bool is_array = !place.dimensions.empty() || place.is_open || TREE_CODE(place.type) == ARRAY_TYPE;
    // A kernel may rely on all of a small array being there.
    const HOST_WIDE_INT small_bytes = 64 << 10;
    bool is_small = is_fixed && int_size_in_bytes(TREE_TYPE(variable)) <= small_bytes;
    if (!is_openacc || (outer && !outer->is_whole) || (is_array && !is_small) || own) request.flags |= PARTIAL;
    if (!(request.flags & PARTIAL) || is_scalar) complete.insert(variable);

    Action action = own && is_own_data(*own) ? own->request.action : outer ? outer->action : Action::map;
    if (action == Action::on_device && !(POINTER_TYPE_P(place.type) && !is_array))
      request.action = action, depth.reach = nullptr;
    else if (action == Action::if_present || (own && is_own_data(*own)))
      request.action = Action::if_present;
    bool is_unbounded =
        (!place.dimensions.empty() && !place.dimensions.back().extent) || (place.is_open && !place.is_whole);
    if (outer && outer->first) place.first = outer->first;
    if (is_unbounded && !(is_openacc && lang_GNU_Fortran()) && request.action == Action::map)
      request.action = Action::if_present;
    if (request.action != Action::map) complete.erase(variable);
    return description.add(request, name_of(variable), place, depth);
  }

  // Whether the walk over the region has seen the variable, which only types mention otherwise.
  bool is_known(tree variable) const { return mentioned.count(variable); }
  std::set<tree> mentioned;

  // In C, `p->x` says that there is one object; nothing else says how many there are.
  Place pointee_of(tree pointer) {
    Place place = place_of(pointer);
    const Reach &reach = reached[pointer];
    const Named *own = named(pointer);
    bool has_named_member = own && TREE_CODE(own->variable) == COMPONENT_REF;
    bool is_object = TREE_CODE(place.type) == RECORD_TYPE && !reach.is_indexed &&
                     (is_own_object(pointer) || has_named_member || (!reach.escapes && !reach.members.empty()));
    place.is_open |= !is_object && (place.holder || TREE_CODE(TREE_TYPE(pointer)) != REFERENCE_TYPE);
    return place;
  }

  // Makes the clause, which names the variable itself, give the region the item.
  void bind(tree *link, unsigned item) {
    tree clause = *link, variable = OMP_CLAUSE_DECL(clause), type = TREE_TYPE(variable);
    tree holder = !is_on_device(variable) ? place_of(variable).holder : NULL_TREE;
    bool is_pointer = POINTER_TYPE_P(type) && is_holder(type, variable) && !is_on_device(variable);
    if (!lang_GNU_Fortran() && placeholders.count(clause) && named(variable) && !omp_privatize_by_reference(variable))
      is_pointer &= !named(variable)->path.empty() || !DECL_P(named(variable)->variable);
    HOST_WIDE_INT bytes = 0;
    if (holder)
      bytes = int_size_in_bytes(TREE_TYPE(holder));
    else if (complete.count(variable) && (!is_pointer || omp_privatize_by_reference(variable)))
      bytes = std::max<HOST_WIDE_INT>(0, int_size_in_bytes(is_pointer ? TREE_TYPE(type) : type));
    tree size = slot_size(holder ? Role::holder : Role::base, item, bytes);
    if (OMP_CLAUSE_CODE(clause) != OMP_CLAUSE_MAP) {
      *link = build_omp_clause(OMP_CLAUSE_LOCATION(clause), OMP_CLAUSE_MAP);
      OMP_CLAUSE_DECL(*link) = variable, OMP_CLAUSE_CHAIN(*link) = OMP_CLAUSE_CHAIN(clause);
      clause = *link;
    }
    OMP_CLAUSE_MAP_RUNTIME_IMPLICIT_P(clause) = false;
    OMP_CLAUSE_SET_MAP_KIND(clause, GOMP_MAP_ALLOC);
    OMP_CLAUSE_SIZE(clause) = is_pointer ? size_zero_node : size;
    if (!is_pointer) return;
    // The host's version of a reduction finds the variable only through the address of its pointer.
    if (is_reduced_reference(variable) && !holder) return (void)OMP_CLAUSE_SET_MAP_KIND(clause, GOMP_MAP_POINTER);
    Evaluation evaluation;
    *link = address_slot(OMP_CLAUSE_LOCATION(clause), evaluation.value(fold_convert(ptr_type_node, variable)), size);
    gimple_seq_add_seq(before, evaluation.code);
    OMP_CLAUSE_CHAIN(*link) = clause;
    OMP_CLAUSE_SET_MAP_KIND(clause, omp_privatize_by_reference(variable) || lang_GNU_Fortran()
                                        ? GOMP_MAP_FIRSTPRIVATE_REFERENCE
                                        : GOMP_MAP_FIRSTPRIVATE_POINTER);
  }

  // GCC passes the host's value of a pointer that no clause of OpenACC names. `kernels` copies it both ways, which
  // matters only if the region changes it.
  bool is_implicit_c_pointer(tree clause) {
    tree pointer = OMP_CLAUSE_DECL(clause), type = TREE_TYPE(pointer);
    if (!is_openacc || !is_holder(type, pointer) || !DECL_NAME(pointer)) return false;
    if (DECL_HAS_VALUE_EXPR_P(pointer) && !lang_hooks.decls.omp_disregard_value_expr(pointer, false)) return false;
    if (omp_privatize_by_reference(pointer) && !place_of(pointer).holder) return false;
    if (OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_FIRSTPRIVATE) return OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(clause);
    // One that any data clause names is addressable.
    return implicit.count(clause) && !DECL_HAS_VALUE_EXPR_P(pointer) && !is_global_var(pointer) &&
           !TREE_ADDRESSABLE(pointer) && !reached[pointer].is_replaced;
  }

  // gfortran's `firstprivate` copies no allocatable to the device.
  bool add_private_copy(tree *link) {
    tree variable = OMP_CLAUSE_DECL(*link);
    if (!needs_item(variable) || TREE_CODE(DECL_SIZE(variable)) != INTEGER_CST) return false;
    Place place = place_of(variable);
    Depth depth;
    depth.inherits = true;
    bool is_allocated = place.holder ? is_allocatable(TREE_TYPE(place.holder), variable)
                                     : is_scalar_pointer(variable) && is_allocatable(TREE_TYPE(variable), variable);
    if (!is_allocated &&
        (is_scalar_pointer(variable) || counts_in_spans(variable) || !has_components(place.type, depth)))
      return false;
    // Each gang needs a copy of its own, and GCC makes one of a structure without what it points to.
    if (is_openacc && reached[variable].may_change() && !is_allocated) return false;
    if (is_openacc && reached[variable].may_change() && TREE_CODE(region) != OACC_SERIAL)
      sorry_at(OMP_CLAUSE_LOCATION(*link), "%<firstprivate%> of the allocatable %qD in a region that may change it",
               variable);
    bind(link, description.add({Action::private_copy, TO}, name_of(variable), place, depth));
    return true;
  }

  void settle_clause(tree *link) {
    tree clause = *link, variable = OMP_CLAUSE_DECL(clause);
    bool is_map = OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_MAP;
    unsigned kind = is_map && !placeholders.count(clause) ? OMP_CLAUSE_MAP_KIND(clause) : GOMP_MAP_TOFROM;
    if (is_on_device(variable) && is_map && !is_linked(variable)) return;
    if (is_map && implicit.count(clause) && marks.alloc_means_present && kind == GOMP_MAP_ALLOC &&
        !(lang_GNU_Fortran() && needs_item(variable)))
      return (void)OMP_CLAUSE_SET_MAP_KIND(clause, GOMP_MAP_FORCE_PRESENT);
    bool is_bound =
        placeholders.count(clause) && kind != GOMP_MAP_POINTER && TREE_CODE(DECL_SIZE(variable)) == INTEGER_CST;
    if (!lang_GNU_Fortran()) {
      if (!is_bound && is_implicit_c_pointer(clause)) {
        Place place = pointee_of(variable);
        Request request =
            place.is_open
                ? Request{Action::if_present}
                : Request{Action::map, IMPLICIT | PARTIAL | TO |
                                           (reached[variable].may_change() && !TYPE_READONLY(place.type) ? FROM : 0)};
        items[variable] =
            description.add(request, name_of(variable), place, place.is_open ? Depth() : depth_for(variable));
        is_bound = true;
      }
    } else if (is_map) {
      is_bound |= implicit.count(clause) && needs_item(variable);
      // A bound or a stride, which dies with its procedure.
      if (!is_bound && implicit.count(clause) && !is_openacc && kind == GOMP_MAP_TO &&
          is_compiler_temporary(variable) && INTEGRAL_TYPE_P(TREE_TYPE(variable)) && !is_global_var(variable)) {
        *link = build_omp_clause(OMP_CLAUSE_LOCATION(clause), OMP_CLAUSE_FIRSTPRIVATE);
        OMP_CLAUSE_DECL(*link) = variable, OMP_CLAUSE_CHAIN(*link) = OMP_CLAUSE_CHAIN(clause);
      }
    } else if (OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(clause) &&
               (is_scalar_pointer(variable) || is_associate_name(variable)) && needs_item(variable) &&
               (is_openacc || is_associate_name(variable))) {
      is_bound = true;
    } else {
      add_private_copy(link);
    }
    if (!is_bound) return;
    if (!items.count(variable)) items[variable] = add_implicit(variable, kind);
    // Device code finds a linked allocatable through its descriptor, which needs a place of its own.
    bool needs_holder = is_linked(variable) && lang_GNU_Fortran() && place_of(variable).holder;
    bind(link, needs_holder ? description.add({Action::map, TO | IMPLICIT}, name_of(variable), storage_of(variable), {})
                            : items[variable]);
  }

  // Items for variables that reach the region without a binding: only to find what they lead to.
  void follow_others(tree clauses) {
    for (auto &[variable, reach] : reached) {
      if (items.count(variable) || is_compiler_temporary(variable)) continue;
      tree clause = find_clause(clauses, variable, true);
      if (clause ? OMP_CLAUSE_CODE(clause) != OMP_CLAUSE_MAP : !is_on_device(variable) || is_linked(variable)) continue;
      if (lang_GNU_Fortran()
              ? !is_on_device(variable)
              : !RECORD_OR_UNION_TYPE_P(POINTER_TYPE_P(TREE_TYPE(variable)) ? TREE_TYPE(TREE_TYPE(variable))
                                                                            : TREE_TYPE(variable)))
        continue;
      Place place =
          lang_GNU_Fortran() || !POINTER_TYPE_P(TREE_TYPE(variable)) ? place_of(variable) : pointee_of(variable);
      Depth depth = depth_for(variable);
      // In OpenMP the device may have associated a pointer itself.
      bool is_followed = place.holder && (is_openacc || is_allocatable(TREE_TYPE(place.holder), variable));
      if (place.is_open || !(is_followed || (!place.holder && has_components(place.type, depth)))) continue;
      bool copies = is_followed && is_openacc && (reach.is_followed || reach.escapes);
      unsigned motion = demands_presence ? PRESENT : TO | (reach.may_change() ? FROM : 0);
      description.add({copies ? Action::map : Action::if_present, IMPLICIT | PARTIAL | (copies ? motion : 0)},
                      name_of(variable), place, depth);
    }
  }

  // Codes written for other compilers leave out scalars under `default(none)`.
  void report_unnamed(tree clauses) {
    std::string scalars;
    for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it)) {
      bool is_private = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_FIRSTPRIVATE && OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(it);
      tree variable = is_private || implicit.count(it) ? variable_in(it) : NULL_TREE;
      if (!variable || !DECL_P(variable) || is_compiler_temporary(variable) || enclosing(variable)) continue;
      if (reached[variable].is_reduced || is_on_device(variable) ||
          (lang_GNU_Fortran() && DECL_ARTIFICIAL(user_variable(variable))))
        continue;
      Place place = place_of(variable);
      bool is_aggregate = (lang_GNU_Fortran() || TREE_CODE(TREE_TYPE(variable)) != POINTER_TYPE) &&
                          (AGGREGATE_TYPE_P(place.type) || !place.dimensions.empty());
      // A module file does not say whether the reader declared an `equivalence`, so the runtime checks that.
      if (is_in_static_equivalence(variable) && implicit.count(it))
        OMP_CLAUSE_SET_MAP_KIND(it, is_aggregate ? GOMP_MAP_FORCE_PRESENT : OMP_CLAUSE_MAP_KIND(it));
      else if (!is_aggregate)
        scalars += (scalars.empty() ? "" : ", ") + name_of(variable);
      else if (!(lang_GNU_Fortran() && TREE_READONLY(variable) && is_global_var(variable)))
        error_at(EXPR_LOCATION(region), "%qs is in no data clause of this construct with %<default(none)%>",
                 name_of(variable).c_str());
    }
    if (!scalars.empty())
      pedwarn(EXPR_LOCATION(region), 0,
              "scalars that no clause names are mapped as they are without %<default(none)%>: %s", scalars.c_str());
  }

public:
  Bindings(tree region, Marks &marks, const std::vector<Visible> &visible, Description &description, gimple_seq *before)
      : region(region), marks(marks), visible(visible), description(description), before(before),
        is_openacc(TREE_CODE(region) != OMP_TARGET) {
    tree fallback = omp_find_clause(OMP_CLAUSES(region), OMP_CLAUSE_DEFAULT);
    demands_presence = fallback && OMP_CLAUSE_DEFAULT_KIND(fallback) == OMP_CLAUSE_DEFAULT_PRESENT;
    has_no_default = fallback && OMP_CLAUSE_DEFAULT_KIND(fallback) == OMP_CLAUSE_DEFAULT_NONE;
    if (has_no_default) OMP_CLAUSE_DEFAULT_KIND(fallback) = OMP_CLAUSE_DEFAULT_SHARED;
    reached = reach_of(OMP_BODY(region), is_openacc);
    for (tree it = OMP_CLAUSES(region); it; it = OMP_CLAUSE_CHAIN(it)) {
      bool reduces = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_REDUCTION || OMP_CLAUSE_CODE(it) == OMP_CLAUSE_IN_REDUCTION;
      if (tree variable = reduces ? root_of(OMP_CLAUSE_DECL(it)) : NULL_TREE; variable && DECL_P(variable))
        reached[variable].is_written = reached[variable].is_reduced = true;
    }
    for (auto &[variable, _] : reached) mentioned.insert(variable);
  }

  gomp_target *run() {
    if (lang_GNU_CXX() && !is_openacc) drop_clauses_of_front_end();
    add_placeholders();
    std::set<tree> *outer = std::exchange(implicit_clauses, &implicit);
    gomp_target *statement = gimplify_by_gcc(region, before);
    implicit_clauses = outer;
    if (!statement) return nullptr;
    if (has_no_default) report_unnamed(gimple_omp_target_clauses(statement));
    for (tree it = gimple_omp_target_clauses(statement); it; it = OMP_CLAUSE_CHAIN(it)) {
      tree variable = implicit.count(it) ? variable_in(it) : NULL_TREE;
      std::optional<Request> request =
          variable && DECL_P(variable) ? request_of(OMP_CLAUSE_MAP_KIND(it)) : std::nullopt;
      if (request) apply_default_mapper(marks, variable, *request, EXPR_LOCATION(region), before);
    }
    description.names = marks.listed_names;
    for (const Named &item : marks.items) add_named(item);
    std::vector<tree> clauses;
    for (tree it = gimple_omp_target_clauses(statement); it; it = OMP_CLAUSE_CHAIN(it)) {
      bool passes = OMP_CLAUSE_CODE(it) == OMP_CLAUSE_MAP || OMP_CLAUSE_CODE(it) == OMP_CLAUSE_FIRSTPRIVATE;
      if (passes && DECL_P(OMP_CLAUSE_DECL(it))) clauses.push_back(it);
    }
    for (tree clause : clauses) {
      tree *link = gimple_omp_target_clauses_ptr(statement);
      while (*link != clause) link = &OMP_CLAUSE_CHAIN(*link);
      settle_clause(link);
    }
    follow_others(gimple_omp_target_clauses(statement));
    return statement;
  }
};

gomp_target *gimplify_region(tree region, Marks &marks, const std::vector<Visible> &visible, Description &description,
                             gimple_seq *before) {
  return Bindings(region, marks, visible, description, before).run();
}

} // namespace heddle
