// How a compute construct's region receives each variable.
//
// GCC's gimplifier still finds the variables that a region needs, and decides which are private. For each of the others
// it is left with one clause that names the variable itself. That clause becomes a *binding*: a slot which the runtime
// fills from one of Heddle's items.

#include "region_items.h"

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

// GCC gives a variable under `omp allocate` a pointer that it passes to no region. So the region keeps the variable.
static std::set<tree> allocated_outside;
static decltype(lang_hooks.decls.omp_disregard_value_expr) disregard_by_front_end;

static bool is_under_allocate(tree variable) {
  tree pointer = VAR_P(variable) && DECL_HAS_VALUE_EXPR_P(variable) ? root_of(DECL_VALUE_EXPR(variable)) : NULL_TREE;
  return pointer && DECL_P(pointer) &&
         (has_attribute(variable, "omp allocate") || has_attribute(pointer, "omp allocate var"));
}

static bool disregard_value(tree decl, bool is_shared) {
  return allocated_outside.count(decl) || disregard_by_front_end(decl, is_shared);
}

void take_over_implicit_maps() {
  share_remembered_values();
  disregard_by_front_end = std::exchange(lang_hooks.decls.omp_disregard_value_expr, disregard_value);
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

static tree find_clause(tree clauses, tree variable, bool of_any_part) {
  for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it))
    if (variable_in(it) == variable && (of_any_part || OMP_CLAUSE_DECL(it) == variable)) return it;
  return NULL_TREE;
}

static tree *link_to(tree *link, tree clause) {
  while (*link != clause) link = &OMP_CLAUSE_CHAIN(*link);
  return link;
}

static tree change_clause(tree *link, omp_clause_code code) {
  tree old = std::exchange(*link, build_omp_clause(OMP_CLAUSE_LOCATION(*link), code));
  OMP_CLAUSE_DECL(*link) = OMP_CLAUSE_DECL(old), OMP_CLAUSE_CHAIN(*link) = OMP_CLAUSE_CHAIN(old);
  return *link;
}

// GCC would make a shared allocatable scalar `firstprivate` where nothing allocates it, and so copy its value too.
static void keep_allocatables_shared(gomp_target *statement) {
  auto visit = [](gimple_stmt_iterator *at, bool *, walk_stmt_info *) {
    for (tree *link = clauses_of(gsi_stmt(*at)); link && *link; link = &OMP_CLAUSE_CHAIN(*link))
      if (OMP_CLAUSE_CODE(*link) == OMP_CLAUSE_SHARED && is_scalar_pointer(OMP_CLAUSE_DECL(*link)))
        OMP_CLAUSE_SHARED_READONLY(*link) = false;
    return NULL_TREE;
  };
  walk_stmt_info walk = {};
  walk_gimple_seq(gimple_omp_body(statement), visit, nullptr, &walk);
}

class Bindings : RegionItems {
  // The clauses that stand for named variables, and those that GCC added.
  std::set<tree> placeholders, implicit;

  bool is_reduced_reference(tree variable) {
    return is_openacc && reached[variable].is_reduced && POINTER_TYPE_P(TREE_TYPE(variable));
  }

  // g++ adds clauses to `target` for `this` and for lambdas, which go one level deep and may contradict each other.
  // They have the directive's own location. The reader takes members and captures out of the programmer's clauses.
  // Where it could not, as in an attribute, all stay.
  void drop_clauses_of_front_end() {
    auto is_added = [&](tree it) {
      return OMP_CLAUSE_CODE(it) == OMP_CLAUSE_MAP && OMP_CLAUSE_LOCATION(it) == EXPR_LOCATION(region);
    };
    for (tree it = OMP_CLAUSES(region); it; it = OMP_CLAUSE_CHAIN(it)) {
      tree variable = is_added(it) || OMP_CLAUSE_CODE(it) != OMP_CLAUSE_MAP ? NULL_TREE : variable_in(it);
      bool is_capture = variable && VAR_P(variable) && DECL_HAS_VALUE_EXPR_P(variable) &&
                        is_own_object(root_of(DECL_VALUE_EXPR(variable)));
      if (!is_capture && !(variable && DECL_P(variable) && is_own_object(variable))) continue;
      if (OMP_CLAUSE_MAP_IMPLICIT(it))
        sorry_at(OMP_CLAUSE_LOCATION(it), "a member or capture in this clause; use a local variable");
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

  // GCC would give a region of OpenACC the host's value of a declared scalar.
  bool is_declared(tree variable) const {
    bool is_number = !AGGREGATE_TYPE_P(TREE_TYPE(variable)) && !POINTER_TYPE_P(TREE_TYPE(variable));
    if (!is_on_device(variable) || lang_GNU_Fortran()) return is_on_device(variable);
    bool is_for_openacc = marks.declared_names.count(name_of(variable)) || has_attribute(variable, "heddle_declared");
    return is_for_openacc && is_number && !is_linked(variable);
  }

  // Whether a variable that no clause names is private in OpenACC, and GCC would not treat it so.
  bool needs_firstprivate(tree variable, const Reach &reach) const {
    tree type = TREE_TYPE(variable);
    // GCC would copy the host's address. That matters only if the region changes the pointer.
    if (TREE_CODE(region) == OACC_KERNELS)
      return lang_GNU_CXX() && TREE_CODE(type) == REFERENCE_TYPE && place_of(variable).holder && !reach.is_replaced;
    if (!is_plain_number(variable)) return false;
    // GCC would copy a scalar that any loop reduces, and so let the gangs share what is each one's own.
    if (reach.is_reduced)
      return TREE_CODE(region) == OACC_PARALLEL && is_reduced_within_iterations(OMP_BODY(region), variable);
    // This needs its clause early, so that it gets a copy only if it is present.
    return is_optional_by_address(variable) && reach.may_change();
  }

  std::vector<tree> keep_scalars_private() {
    std::vector<tree> added;
    for (auto &[variable, reach] : reached) {
      if (named(variable) || enclosing(variable) || is_on_device(variable) ||
          find_clause(OMP_CLAUSES(region), variable, true) || is_reduced_by(region, variable) ||
          !needs_firstprivate(variable, reach))
        continue;
      tree clause = build_omp_clause(EXPR_LOCATION(region), OMP_CLAUSE_FIRSTPRIVATE);
      OMP_CLAUSE_DECL(clause) = variable;
      OMP_CLAUSE_CHAIN(clause) = std::exchange(OMP_CLAUSES(region), clause);
      added.push_back(clause);
    }
    return added;
  }

  // In OpenACC, GCC's `firstprivate` would pass the wrong things for these, or crash.
  void copy_variable_lengths() {
    for (tree *link = &OMP_CLAUSES(region); *link; link = &OMP_CLAUSE_CHAIN(*link)) {
      tree variable = OMP_CLAUSE_CODE(*link) == OMP_CLAUSE_FIRSTPRIVATE ? OMP_CLAUSE_DECL(*link) : NULL_TREE;
      if (!variable || !DECL_P(variable) || is_array_by_address(variable)) continue;
      tree type = TREE_TYPE(variable);
      if (TREE_CODE(type) == REFERENCE_TYPE) type = TREE_TYPE(type);
      if (TREE_CODE(type) != ARRAY_TYPE || int_size_in_bytes(type) >= 0) continue;
      bool changes = reached.count(variable) && (reached[variable].may_change() || reached[variable].is_reduced);
      if (lang_GNU_Fortran() || type != TREE_TYPE(variable) || (changes && !copy_variable_length(region, variable))) {
        sorry_at(OMP_CLAUSE_LOCATION(*link),
                 "%<firstprivate%> of %qs, whose length is known only at run time; use %<copyin%>",
                 name_of(variable).c_str());
        continue;
      }
      OMP_CLAUSE_SET_MAP_KIND(change_clause(link, OMP_CLAUSE_MAP), GOMP_MAP_ALLOC);
      placeholders.insert(*link);
      add_private_copy(variable);
    }
  }

  // Tells GCC that a variable is neither private nor in need of a default.
  void add_placeholders() {
    for (auto &[variable, reach] : reached) {
      bool is_reference = !lang_GNU_Fortran() && is_reduced_reference(variable) && omp_privatize_by_reference(variable);
      const Visible *outer = enclosing(variable);
      bool is_visible = (outer && !outer->is_with_gcc) || (is_openacc && is_declared(variable));
      is_visible |= may_have_offset(variable) && !is_openacc;
      if (!(named(variable) || is_visible || is_reference || (is_own_object(variable) && !is_openacc))) continue;
      tree own = find_clause(OMP_CLAUSES(region), variable, !lang_GNU_Fortran());
      // GCC gives `target` the `firstprivate` of a combined construct, unless it sees a `map`.
      if (own && named(variable) && OMP_CLAUSE_CODE(own) == OMP_CLAUSE_FIRSTPRIVATE && !is_openacc &&
          OMP_TARGET_COMBINED(region))
        *link_to(&OMP_CLAUSES(region), own) = OMP_CLAUSE_CHAIN(own);
      else if (own)
        continue;
      tree clause = build_omp_clause(EXPR_LOCATION(region), OMP_CLAUSE_MAP);
      OMP_CLAUSE_SET_MAP_KIND(clause, reach.is_reduced ? GOMP_MAP_TOFROM : GOMP_MAP_ALLOC);
      OMP_CLAUSE_DECL(clause) = variable;
      OMP_CLAUSE_CHAIN(clause) = std::exchange(OMP_CLAUSES(region), clause);
      placeholders.insert(clause);
    }
  }

  // Makes the clause, which names the variable itself, give the region the item.
  void bind(tree *link, unsigned item) {
    tree clause = *link, variable = OMP_CLAUSE_DECL(clause), type = TREE_TYPE(variable);
    tree holder = !is_on_device(variable) ? place_of(variable).holder : NULL_TREE;
    bool is_pointer = POINTER_TYPE_P(type) && is_holder(type, variable) && !is_on_device(variable);
    if (!lang_GNU_Fortran() && placeholders.count(clause) && named(variable) && !omp_privatize_by_reference(variable))
      is_pointer &= !named(variable)->path.empty() || !DECL_P(named(variable)->variable);
    // For a reference to a pointer, GCC makes the region's own pointer, given its value. Newer versions always do.
    bool is_rebound = is_pointer && holder && TREE_CODE(type) == REFERENCE_TYPE && POINTER_TYPE_P(TREE_TYPE(type));
    tree address = is_rebound ? std::exchange(holder, NULL_TREE) : variable;
    HOST_WIDE_INT bytes = 0;
    if (holder)
      bytes = int_size_in_bytes(TREE_TYPE(holder));
    else if (is_complete(variable) && !is_rebound && (!is_pointer || omp_privatize_by_reference(variable)))
      bytes = std::max<HOST_WIDE_INT>(0, int_size_in_bytes(is_pointer ? TREE_TYPE(type) : type));
    tree size = slot_size(holder ? Role::holder : Role::base, item, bytes);
    if (OMP_CLAUSE_CODE(clause) != OMP_CLAUSE_MAP) clause = change_clause(link, OMP_CLAUSE_MAP);
    OMP_CLAUSE_MAP_RUNTIME_IMPLICIT_P(clause) = false;
    OMP_CLAUSE_SET_MAP_KIND(clause, GOMP_MAP_ALLOC);
    OMP_CLAUSE_SIZE(clause) = is_pointer ? size_zero_node : size;
    if (!is_pointer) return;
    // The host's version of a reduction finds the variable only through the address of its pointer.
    if (is_reduced_reference(variable) && !holder && !is_rebound)
      return (void)OMP_CLAUSE_SET_MAP_KIND(clause, GOMP_MAP_POINTER);
    Evaluation evaluation;
    *link = address_slot(OMP_CLAUSE_LOCATION(clause), evaluation.value(fold_convert(ptr_type_node, address)), size);
    gimple_seq_add_seq(before, evaluation.code);
    OMP_CLAUSE_CHAIN(*link) = clause;
    bool is_reference = !is_rebound && (omp_privatize_by_reference(variable) || lang_GNU_Fortran());
    OMP_CLAUSE_SET_MAP_KIND(clause, is_reference ? GOMP_MAP_FIRSTPRIVATE_REFERENCE : GOMP_MAP_FIRSTPRIVATE_POINTER);
  }

  // GCC passes the host's value of a pointer that no clause of OpenACC names. `kernels` copies it both ways, which
  // matters only if the region changes it.
  bool is_implicit_c_pointer(tree clause) {
    tree pointer = OMP_CLAUSE_DECL(clause), type = TREE_TYPE(pointer);
    if (!is_openacc || !is_holder(type, pointer) || !DECL_NAME(pointer)) return false;
    if (DECL_HAS_VALUE_EXPR_P(pointer) && !lang_hooks.decls.omp_disregard_value_expr(pointer, false)) return false;
    if (omp_privatize_by_reference(pointer) && !place_of(pointer).holder) return false;
    if (OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_FIRSTPRIVATE) return OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(clause);
    // One that any data clause names is addressable, but so is one that any mark names.
    return implicit.count(clause) && !is_global_var(pointer) &&
           (!TREE_ADDRESSABLE(pointer) || stands_for_target(pointer)) && !reached[pointer].is_replaced;
  }

  void bind_variable(tree *link, unsigned kind) {
    tree variable = OMP_CLAUSE_DECL(*link);
    unsigned item = item_for(variable, kind);
    // Device code finds a linked allocatable through its descriptor, which needs a place of its own.
    if (is_linked(variable) && lang_GNU_Fortran() && place_of(variable).holder)
      item = description.add({Action::map, TO | IMPLICIT}, name_of(variable), storage_of(variable), {});
    bind(link, item);
  }

  void settle_fortran_firstprivate(tree *link) {
    tree variable = OMP_CLAUSE_DECL(*link);
    if (!needs_item(variable)) return;
    bool is_alias = is_associate_name(variable) || (is_openacc && is_scalar_pointer(variable));
    if (is_alias && OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(*link)) return bind_variable(link, GOMP_MAP_TOFROM);
    // A pointer that keeps its association need not be private, and must lead to the device's data.
    Place place = place_of(variable);
    if (place.is_whole && !owns_memory(variable) && !reached[variable].is_replaced && counts_in_spans(variable))
      return bind(link, description.add({Action::if_present}, name_of(variable), place, {}));
    // In OpenACC, GCC reads an optional argument even if it is absent.
    bool is_optional = is_openacc && omp_check_optional_argument(variable, false) &&
                       (is_plain_number(variable) || !reached[variable].is_written);
    if (!owns_memory(variable) && !is_optional && !(is_openacc && is_array_by_address(variable))) return;
    Depth depth;
    depth.inherits = true;
    bind(link, description.add({Action::private_copy, TO}, name_of(variable), place, depth));
  }

  void settle_clause(tree *link) {
    tree clause = *link, variable = OMP_CLAUSE_DECL(clause);
    bool is_map = OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_MAP, is_implicit = is_map && implicit.count(clause);
    unsigned kind = is_map && !placeholders.count(clause) ? OMP_CLAUSE_MAP_KIND(clause) : GOMP_MAP_TOFROM;
    bool is_bound = (placeholders.count(clause) && TREE_CODE(DECL_SIZE(variable)) == INTEGER_CST) ||
                    (is_implicit && lang_GNU_Fortran() && needs_item(variable));
    if (is_map && is_on_device(variable) && !is_linked(variable)) return;
    if (is_bound) return bind_variable(link, kind);
    if (is_implicit && marks.alloc_means_present && kind == GOMP_MAP_ALLOC) {
      OMP_CLAUSE_SET_MAP_KIND(clause, GOMP_MAP_FORCE_PRESENT);
    } else if (!lang_GNU_Fortran()) {
      if (is_implicit_c_pointer(clause)) add_pointee(variable), bind_variable(link, kind);
    } else if (!is_map) {
      settle_fortran_firstprivate(link);
    } else if (is_implicit && TREE_CODE(region) != OACC_KERNELS && kind == GOMP_MAP_TO &&
               is_compiler_temporary(variable) && INTEGRAL_TYPE_P(TREE_TYPE(variable)) && !is_global_var(variable)) {
      // A bound or a stride, which dies with its procedure.
      OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(change_clause(link, OMP_CLAUSE_FIRSTPRIVATE)) = true;
    }
  }

  // GCC has turned the placeholder for an array of variable length into a section, and the clause that follows it.
  void settle_variable_length(tree clause) {
    tree base = OMP_CLAUSE_CHAIN(clause);
    // On `serial` alone, it gives that clause another kind.
    if (base && has_kind(base, GOMP_MAP_POINTER) && !lang_GNU_Fortran())
      OMP_CLAUSE_SET_MAP_KIND(base, GOMP_MAP_FIRSTPRIVATE_POINTER);
    if (!base || !has_kind(base, GOMP_MAP_FIRSTPRIVATE_POINTER)) return;
    OMP_CLAUSE_SIZE(clause) = slot_size(Role::base, item_for(OMP_CLAUSE_DECL(base), GOMP_MAP_TOFROM), 0);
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

  // No program can put a lambda's object on the device beforehand, as it has just been made.
  void excuse_closures(tree clauses) {
    for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it)) {
      tree variable = implicit.count(it) ? variable_in(it) : NULL_TREE;
      if (variable && DECL_P(variable) && is_closure(variable) &&
          (has_kind(it, GOMP_MAP_FORCE_PRESENT) || (marks.alloc_means_present && has_kind(it, GOMP_MAP_ALLOC))))
        OMP_CLAUSE_SET_MAP_KIND(it, GOMP_MAP_TOFROM);
    }
  }

  void apply_default_mappers(tree clauses) {
    for (tree it = clauses; it; it = OMP_CLAUSE_CHAIN(it)) {
      tree variable = implicit.count(it) ? variable_in(it) : NULL_TREE;
      if (!variable || !DECL_P(variable)) continue;
      if (std::optional<Request> request = request_of(OMP_CLAUSE_MAP_KIND(it)))
        apply_default_mapper(marks, variable, *request, EXPR_LOCATION(region), before);
    }
  }

  // GCC takes a pointer to a function for one to data that is not mapped, which would make it null.
  static void keep_function_pointers(tree *link) {
    for (; *link; link = &OMP_CLAUSE_CHAIN(*link)) {
      tree base = OMP_CLAUSE_CHAIN(*link);
      if (!base || !has_kind(base, GOMP_MAP_FIRSTPRIVATE_POINTER)) continue;
      tree type = TREE_TYPE(OMP_CLAUSE_DECL(base));
      if (!POINTER_TYPE_P(type) || !FUNC_OR_METHOD_TYPE_P(TREE_TYPE(type))) continue;
      *link = base;
      change_clause(link, OMP_CLAUSE_FIRSTPRIVATE);
    }
  }

  void settle_clauses(tree *clauses) {
    keep_function_pointers(clauses);
    std::vector<tree> passed;
    for (tree it = *clauses; it; it = OMP_CLAUSE_CHAIN(it))
      if (OMP_CLAUSE_CODE(it) == OMP_CLAUSE_MAP || OMP_CLAUSE_CODE(it) == OMP_CLAUSE_FIRSTPRIVATE) passed.push_back(it);
    for (tree clause : passed) {
      if (DECL_P(OMP_CLAUSE_DECL(clause)))
        settle_clause(link_to(clauses, clause));
      else if (placeholders.count(clause))
        settle_variable_length(clause);
    }
    for (auto &[variable, _] : reached) {
      if (has_item(variable) || is_compiler_temporary(variable)) continue;
      tree clause = find_clause(*clauses, variable, true);
      if (clause ? OMP_CLAUSE_CODE(clause) == OMP_CLAUSE_MAP : is_on_device(variable) && !is_linked(variable))
        follow(variable);
    }
  }

public:
  using RegionItems::RegionItems;

  gomp_target *run() {
    tree fallback = omp_find_clause(OMP_CLAUSES(region), OMP_CLAUSE_DEFAULT);
    bool has_no_default = fallback && OMP_CLAUSE_DEFAULT_KIND(fallback) == OMP_CLAUSE_DEFAULT_NONE;
    if (has_no_default) OMP_CLAUSE_DEFAULT_KIND(fallback) = OMP_CLAUSE_DEFAULT_SHARED;
    if (lang_GNU_CXX() && !is_openacc) drop_clauses_of_front_end();
    std::vector<tree> own_scalars = is_openacc ? keep_scalars_private() : std::vector<tree>();
    if (lang_GNU_Fortran() && is_openacc) copy_for_each_gang(region, reached);
    bool calls = lang_GNU_Fortran() && !is_openacc && calls_procedure(OMP_BODY(region));
    if (is_openacc) copy_variable_lengths();
    add_placeholders();
    std::set<tree> *outer = std::exchange(implicit_clauses, &implicit);
    for (auto &[variable, _] : reached)
      if (is_under_allocate(variable)) allocated_outside.insert(variable);
    gomp_target *statement = gimplify_by_gcc(region, before);
    implicit_clauses = outer, allocated_outside.clear();
    if (!statement) return nullptr;
    // The gimplifier would not have accepted the flag.
    for (tree clause : own_scalars) OMP_CLAUSE_FIRSTPRIVATE_IMPLICIT(clause) = true;
    if (has_no_default) report_unnamed(gimple_omp_target_clauses(statement));
    excuse_closures(gimple_omp_target_clauses(statement));
    apply_default_mappers(gimple_omp_target_clauses(statement));
    add_named_items();
    settle_clauses(gimple_omp_target_clauses_ptr(statement));
    if (lang_GNU_Fortran() && !is_openacc) keep_allocatables_shared(statement);
    if (calls) description.add_value(Action::calls, null_pointer_node);
    return statement;
  }
};

gomp_target *gimplify_region(tree region, Marks &marks, const std::vector<Visible> &visible, Description &description,
                             gimple_seq *before) {
  return Bindings(region, marks, visible, description, before).run();
}

} // namespace heddle
