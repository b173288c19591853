// Works out where a variable or a part of it lies, from its type alone.

#include "data.h"

namespace heddle {

tree Evaluation::value(tree expr) {
  if (CONSTANT_CLASS_P(expr)) return expr;
  tree variable = create_tmp_var(TYPE_MAIN_VARIANT(TREE_TYPE(expr)));
  gimplify_assign(variable, unshare_expr(expr), &code);
  return variable;
}

void Evaluation::require(tree pointer) {
  tree next = create_artificial_label(UNKNOWN_LOCATION), address = value(fold_convert(ptr_type_node, pointer));
  if (!absent) absent = create_artificial_label(UNKNOWN_LOCATION);
  gimple_seq_add_stmt(&code, gimple_build_cond(NE_EXPR, address, null_pointer_node, next, absent));
  gimple_seq_add_stmt(&code, gimple_build_label(next));
}

static tree as_index(tree value) { return fold_convert(ssizetype, value); }
static tree plus(tree a, tree b) { return fold_build2(PLUS_EXPR, ssizetype, a, b); }
static tree minus(tree a, tree b) { return fold_build2(MINUS_EXPR, ssizetype, a, b); }
static tree times(tree a, tree b) { return fold_build2(MULT_EXPR, ssizetype, a, b); }

static tree select(tree object, tree field) {
  return build3(COMPONENT_REF, TREE_TYPE(field), object, field, NULL_TREE);
}
static tree select(tree object, const char *name) { return select(object, find_field(TREE_TYPE(object), name)); }

static tree dereference(tree pointer, tree type) {
  return build1(INDIRECT_REF, type, fold_convert(build_pointer_type(type), pointer));
}

static tree address_of(tree object) { return fold_convert(ptr_type_node, build_fold_addr_expr(object)); }

static bool is_string(tree type) { return TREE_CODE(type) == ARRAY_TYPE && TYPE_STRING_FLAG(type); }

// Null if the type does not say.
static tree bytes_of(tree type) {
  // The size of a string of deferred length is that at the start of its procedure, but its bound follows it.
  tree length = is_string(type) && TYPE_DOMAIN(type) ? TYPE_MAX_VALUE(TYPE_DOMAIN(type)) : NULL_TREE;
  if (length) return times(as_index(length), bytes_of(TREE_TYPE(type)));
  return TYPE_SIZE_UNIT(type) ? as_index(TYPE_SIZE_UNIT(type)) : NULL_TREE;
}

static tree dynamic_bytes(tree container) {
  tree table = select(container, "_vptr");
  tree bytes = as_index(select(dereference(table, TREE_TYPE(TREE_TYPE(table))), "_size"));
  if (!find_field(TREE_TYPE(container), "_len")) return bytes;
  return times(bytes, fold_build2(MAX_EXPR, ssizetype, as_index(select(container, "_len")), ssize_int(1)));
}

// The object of this type at this address, which is no holder. Dimensions that the place has stay.
static void settle(Place &place, tree address, tree type) {
  place.first = fold_convert(ptr_type_node, address);
  place.outer_rank = place.dimensions.size();
  std::vector<Dimension> dimensions = declared_dimensions(type);
  if (!dimensions.empty()) type = TREE_TYPE(type);
  place.type = type, place.bytes = bytes_of(type);
  place.is_open = !place.bytes;
  if (place.is_open) place.bytes = ssize_int(0);
  for (Dimension it : dimensions) place.dimensions.push_back({it.lower, it.extent, times(it.stride, place.bytes)});
}

static void describe_array(Place &place, tree descriptor, bool has_dynamic_type) {
  if (!has_dynamic_type && (is_string(place.type) || place.is_open))
    place.bytes = as_index(select(select(descriptor, "dtype"), "elem_len"));
  tree unit = !has_dynamic_type && counts_in_spans(place.owner) ? as_index(select(descriptor, "span")) : place.bytes;
  place.is_open = rank_of(TREE_TYPE(descriptor)) < 0;
  for (int n = 0; n < rank_of(TREE_TYPE(descriptor)); n++) {
    tree all = select(descriptor, "dim");
    tree it = build4(ARRAY_REF, TREE_TYPE(TREE_TYPE(all)), all, ssize_int(n), NULL_TREE, NULL_TREE);
    tree lower = as_index(select(it, "lbound")),
         extent = plus(minus(as_index(select(it, "ubound")), lower), ssize_int(1));
    place.dimensions.push_back({lower, extent, times(as_index(select(it, "stride")), unit)});
  }
}

// What a holder leads to.
static Place target_of(tree holder, tree owner) {
  Place place;
  bool has_dynamic_type = is_class(TREE_TYPE(holder));
  tree inner = has_dynamic_type ? select(holder, "_data") : holder;
  bool is_array = is_descriptor(TREE_TYPE(inner));
  settle(place, is_array ? select(inner, "data") : inner, target_type(TREE_TYPE(holder)));
  place.holder = holder, place.owner = owner, place.base = place.first, place.guards = {place.first};
  place.is_whole = is_array || has_dynamic_type;
  if (has_dynamic_type) place.bytes = dynamic_bytes(holder), place.is_open = false;
  if (tree length = length_field(owner); length && !is_array) {
    place.bytes = times(as_index(select(TREE_OPERAND(holder, 0), length)), bytes_of(TREE_TYPE(place.type)));
    place.is_open = false;
  }
  if (is_array) describe_array(place, inner, has_dynamic_type);
  return place;
}

Place storage_of(tree object) {
  Place place;
  settle(place, address_of(object), TREE_TYPE(object));
  place.base = place.first;
  // A member of C++ that is a reference.
  tree holder = INDIRECT_REF_P(object) ? tree_strip_nop_conversions(TREE_OPERAND(object, 0)) : NULL_TREE;
  if (holder && TREE_CODE(holder) == COMPONENT_REF && TREE_CODE(TREE_TYPE(holder)) == REFERENCE_TYPE)
    place.holder = holder;
  tree parent = object;
  while (TREE_CODE(parent) == COMPONENT_REF) parent = TREE_OPERAND(parent, 0);
  if (parent != object) place.parent = address_of(parent), place.parent_bytes = bytes_of(TREE_TYPE(parent));
  return place;
}

// For an argument that is passed by reference, an automatic array or an associate name.
static Place referent_of(tree decl) {
  Place place;
  settle(place, decl, TREE_TYPE(TREE_TYPE(decl)));
  place.base = place.first;
  if (TREE_CODE(TREE_TYPE(decl)) != REFERENCE_TYPE) place.guards = {decl};
  tree argument = user_variable(decl), passed = TREE_TYPE(argument);
  if (argument == decl || !POINTER_TYPE_P(passed)) return place;
  tree object = dereference(argument, TREE_TYPE(passed)), unit = NULL_TREE;
  if (is_class(TREE_TYPE(object)))
    place.bytes = unit = dynamic_bytes(object), place.is_open = false;
  else if (is_descriptor(TREE_TYPE(object)) && counts_in_spans(decl))
    unit = as_index(select(object, "span"));
  std::vector<Dimension> dimensions = declared_dimensions(TREE_TYPE(TREE_TYPE(decl)));
  for (size_t n = 0; unit && n < dimensions.size(); n++) place.dimensions[n].stride = times(dimensions[n].stride, unit);
  return place;
}

Place place_of(tree decl) {
  tree type = TREE_TYPE(decl);
  if (is_descriptor(type) || is_class(type)) return target_of(decl, decl);
  if (!POINTER_TYPE_P(type) || !is_holder(type, decl)) {
    Place place = storage_of(decl);
    // The variables of a common block keep their distances, since a region may reach them through the block.
    tree value = VAR_P(decl) && DECL_HAS_VALUE_EXPR_P(decl) ? DECL_VALUE_EXPR(decl) : NULL_TREE;
    if (tree block = value && TREE_CODE(value) == COMPONENT_REF ? TREE_OPERAND(value, 0) : NULL_TREE)
      place.parent = address_of(block), place.parent_bytes = bytes_of(TREE_TYPE(block));
    return place;
  }
  tree target = TREE_TYPE(type);
  bool is_argument = TREE_CODE(type) == REFERENCE_TYPE || omp_check_optional_argument(decl, false);
  bool leads_to_pointer =
      is_argument && POINTER_TYPE_P(target) && (lang_GNU_Fortran() ? is_scalar_pointer(decl) : is_holder(target, decl));
  if (is_descriptor(target) || is_class(target) || leads_to_pointer) {
    Place place = target_of(dereference(decl, target), decl);
    place.guards.insert(place.guards.begin(), decl);
    return place;
  }
  // Only a variable of a `declare` directive can be on the device as a pointer.
  return is_scalar_pointer(decl) && is_global_var(decl) && is_device_variable(decl) ? target_of(decl, decl)
                                                                                    : referent_of(decl);
}

void check_guards(Evaluation &evaluation, Place &place) {
  for (tree guard : std::exchange(place.guards, {})) evaluation.require(guard);
}

void for_each_element(Evaluation &evaluation, Place place, const std::function<void(tree)> &body) {
  check_guards(evaluation, place);
  if (place.dimensions.empty()) return body(place.first);
  Dimension last = place.dimensions.back();
  tree extent = evaluation.value(last.extent ? last.extent : ssize_int(0)), index = create_tmp_var(ssizetype);
  tree start = create_artificial_label(UNKNOWN_LOCATION), inside = create_artificial_label(UNKNOWN_LOCATION);
  tree end = create_artificial_label(UNKNOWN_LOCATION);
  gimplify_assign(index, ssize_int(0), &evaluation.code);
  gimple_seq_add_stmt(&evaluation.code, gimple_build_label(start));
  gimple_seq_add_stmt(&evaluation.code, gimple_build_cond(LT_EXPR, index, extent, inside, end));
  gimple_seq_add_stmt(&evaluation.code, gimple_build_label(inside));
  place.first = evaluation.value(fold_build_pointer_plus(place.first, times(index, last.stride)));
  place.dimensions.pop_back();
  for_each_element(evaluation, place, body);
  gimplify_assign(index, plus(index, ssize_int(1)), &evaluation.code);
  gimple_seq_add_stmt(&evaluation.code, gimple_build_goto(start));
  gimple_seq_add_stmt(&evaluation.code, gimple_build_label(end));
}

// The component, which a parent type may have given it.
static tree find_component(tree object, const std::string &name) {
  tree type = TREE_TYPE(object), first = TYPE_FIELDS(type);
  if (tree field = find_field(type, name)) return select(object, field);
  bool may_be_parent = first && TREE_CODE(TREE_TYPE(first)) == RECORD_TYPE && !is_holder(TREE_TYPE(first), first);
  return may_be_parent ? find_component(select(object, first), name) : NULL_TREE;
}

static std::string select_component(Evaluation &evaluation, Place &place, const std::string &name) {
  if (TREE_CODE(place.type) == COMPLEX_TYPE && (name == "re" || name == "im")) {
    tree part = TREE_TYPE(place.type);
    settle(place, name == "re" ? place.first : fold_build_pointer_plus(place.first, TYPE_SIZE_UNIT(part)), part);
    place.is_whole = false;
    return "";
  }
  if (TREE_CODE(place.type) != RECORD_TYPE) return "what comes before `%" + name + "` has no components";
  tree start = evaluation.value(place.first), component = find_component(dereference(start, place.type), name);
  if (!component) return "its type has no component `" + name + "`";
  tree field = TREE_OPERAND(component, 1);
  if (is_holder(TREE_TYPE(field), field)) {
    if (!place.dimensions.empty()) return "`" + name + "` is allocatable or a pointer, so it cannot follow an array";
    place = target_of(component, field);
    return "";
  }
  if (!place.parent && place.dimensions.empty()) place.parent = start, place.parent_bytes = place.bytes;
  settle(place, address_of(component), TREE_TYPE(field));
  place.is_whole = false;
  return "";
}

class Subscripts {
  const std::vector<tree> &values;
  size_t used = 0;

public:
  explicit Subscripts(const std::vector<tree> &values) : values(values) {}

  // The next value if the path has one here.
  tree take(const char *&path, tree otherwise) {
    return *path == 'i' && used < values.size() ? (path++, as_index(values[used++])) : otherwise;
  }
};

// Applies one subscript, and adds what remains of the dimension to `kept`.
static void select_elements(Place &place, const Dimension &it, const char *&path, Subscripts &subscripts,
                            std::vector<Dimension> &kept) {
  tree from = subscripts.take(path, it.lower);
  place.first = fold_build_pointer_plus(place.first, times(minus(from, it.lower), it.stride));
  if (*path != ':') return;
  tree to = subscripts.take(++path, it.extent ? plus(it.lower, minus(it.extent, ssize_int(1))) : NULL_TREE);
  tree step = *path == ':' ? subscripts.take(++path, ssize_int(1)) : ssize_int(1);
  tree extent = to ? fold_build2(TRUNC_DIV_EXPR, ssizetype, plus(minus(to, from), step), step) : NULL_TREE;
  kept.push_back({ssize_int(1), extent, times(it.stride, step)});
}

// C's `[first:length:stride]`, of an array or of what a pointer points to.
static std::string select_range(Evaluation &evaluation, Place &place, const char *&path, Subscripts &subscripts) {
  tree type = place.type, length = NULL_TREE;
  if (POINTER_TYPE_P(type)) {
    place = target_of(dereference(evaluation.value(place.first), type), NULL_TREE);
    check_guards(evaluation, place);
  } else if (TREE_CODE(type) == ARRAY_TYPE) {
    tree whole = bytes_of(type);
    settle(place, place.first, TREE_TYPE(type));
    if (whole && !integer_zerop(place.bytes)) length = fold_build2(TRUNC_DIV_EXPR, ssizetype, whole, place.bytes);
  } else {
    return "it has a subscript, but is neither an array nor a pointer";
  }
  tree from = subscripts.take(path, ssize_int(0));
  place.first = fold_build_pointer_plus(place.first, times(from, place.bytes));
  if (*path != ':') return "";
  tree extent = subscripts.take(++path, NULL_TREE),
       step = *path == ':' ? subscripts.take(++path, ssize_int(1)) : ssize_int(1);
  if (!extent && !length) return "a section of a pointer needs a length";
  if (!extent) extent = fold_build2(CEIL_DIV_EXPR, ssizetype, minus(length, from), step);
  place.dimensions.push_back({ssize_int(0), extent, times(place.bytes, step)});
  return "";
}

static std::string select_section(Place &place, const char *&path, Subscripts &subscripts) {
  std::vector<Dimension> own(place.dimensions.begin() + place.outer_rank, place.dimensions.end());
  if (own.empty() && is_string(place.type)) {
    tree length = place.bytes;
    place.bytes = bytes_of(place.type = TREE_TYPE(place.type));
    own = {{ssize_int(1), fold_build2(TRUNC_DIV_EXPR, ssizetype, length, place.bytes), place.bytes}};
  }
  size_t count = 1 + std::count(path, strchr(path, ')'), ',');
  if (count != own.size())
    return own.empty() ? "it has subscripts, but is no array of known rank"
                       : "it has " + std::to_string(count) + " subscripts for a rank of " + std::to_string(own.size());
  place.dimensions.resize(place.outer_rank);
  for (const Dimension &it : own) {
    select_elements(place, it, path, subscripts, place.dimensions);
    path += *path == ',';
  }
  place.outer_rank = place.dimensions.size(), place.is_whole = false;
  return "";
}

std::string follow(Evaluation &evaluation, Place &place, const std::string &text, const std::vector<tree> &values) {
  Subscripts subscripts(values);
  std::string problem;
  for (const char *path = text.c_str(); *path && problem.empty();) {
    char opener = *path++;
    check_guards(evaluation, place);
    if (opener == '%') {
      std::string name(path, strcspn(path, "%("));
      problem = select_component(evaluation, place, name);
      path += name.size();
    } else {
      problem =
          opener == '(' ? select_section(place, path, subscripts) : select_range(evaluation, place, path, subscripts);
      path += *path != 0;
    }
  }
  return problem;
}

} // namespace heddle
