// What the front ends' types say about data. GCC installs no header for gfortran's, so their marks are named here.

#include "fortran.h"

namespace heddle {

// How gfortran's `lang_type` starts, in GCC 12 to 16.
struct ArrayFacts {
  static const int MAX_RANK = 15;
  int rank, corank, kind;
  tree lower[MAX_RANK], upper[MAX_RANK], stride[MAX_RANK];
};

static const ArrayFacts &facts_of(tree type) { return *reinterpret_cast<const ArrayFacts *>(TYPE_LANG_SPECIFIC(type)); }

// The flag is GFC_ARRAY_TYPE_P.
bool is_plain_array(tree type) { return lang_GNU_Fortran() && TYPE_LANG_FLAG_2(type) && TYPE_LANG_SPECIFIC(type); }

// The flag is GFC_DESCRIPTOR_TYPE_P.
bool is_descriptor(tree type) { return lang_GNU_Fortran() && TREE_CODE(type) == RECORD_TYPE && TYPE_LANG_FLAG_1(type); }

// The kinds are GFC_ARRAY_ASSUMED_SHAPE and GFC_ARRAY_ASSUMED_RANK, each followed by its contiguous form.
bool takes_shape(tree type) { return is_descriptor(type) && facts_of(type).kind >= 1 && facts_of(type).kind <= 4; }
bool is_contiguous_dummy(tree type) { return takes_shape(type) && facts_of(type).kind % 2 == 0; }

bool is_class(tree type) {
  tree first = lang_GNU_Fortran() && TREE_CODE(type) == RECORD_TYPE ? TYPE_FIELDS(type) : NULL_TREE;
  return first && DECL_NAME(first) && id_equal(DECL_NAME(first), "_data") && find_field(type, "_vptr");
}

bool is_holder(tree type, tree owner) {
  if (!POINTER_TYPE_P(type)) return is_descriptor(type) || is_class(type);
  if (FUNC_OR_METHOD_TYPE_P(TREE_TYPE(type))) return false;
  // `type(c_ptr)` is a value to Fortran.
  return !lang_GNU_Fortran() || (owner && !VOID_TYPE_P(TREE_TYPE(type)));
}

// The name of a container's type ends in `a` for an allocatable, `p` for a pointer, and else `t`.
static char kind_of_class(tree type) {
  std::string name = TYPE_IDENTIFIER(type) ? IDENTIFIER_POINTER(TYPE_IDENTIFIER(type)) : "?";
  return name.substr(0, name.find('.')).back();
}

bool is_borrowed_class(tree type) { return is_class(type) && kind_of_class(type) == 't'; }

bool is_allocatable(tree type, tree owner) {
  if (!is_class(type)) return lang_GNU_Fortran() && owner && lang_hooks.decls.omp_allocatable_p(owner);
  return kind_of_class(type) == 'a';
}

// The flag is GFC_DECL_ASSOCIATE_VAR_P.
bool is_associate_name(tree decl) { return lang_GNU_Fortran() && DECL_LANG_FLAG_7(decl); }

bool is_scalar_pointer(tree decl) { return lang_GNU_Fortran() && omp_is_allocatable_or_ptr(decl); }

bool is_on_device(tree decl) { return VAR_P(decl) && is_global_var(decl) && is_device_variable(decl); }

bool is_linked(tree decl) { return is_on_device(decl) && has_attribute(decl, "omp declare target link"); }

bool is_in_static_equivalence(tree decl) {
  tree storage = VAR_P(decl) && DECL_HAS_VALUE_EXPR_P(decl) ? root_of(DECL_VALUE_EXPR(decl)) : NULL_TREE;
  return lang_GNU_Fortran() && storage && VAR_P(storage) && is_global_var(storage) &&
         TREE_CODE(TREE_TYPE(storage)) == UNION_TYPE;
}

// The flag is GFC_DECL_PTR_ARRAY_P.
bool counts_in_spans(tree owner) { return owner && DECL_LANG_FLAG_6(owner); }

// The descriptor whose `span` this is, or null.
static tree descriptor_of_span(tree expr) {
  bool is_field = TREE_CODE(expr) == COMPONENT_REF && is_descriptor(TREE_TYPE(TREE_OPERAND(expr, 0)));
  return is_field && id_equal(DECL_NAME(TREE_OPERAND(expr, 1)), "span") ? TREE_OPERAND(expr, 0) : NULL_TREE;
}

// An associate name copies the `span` of an allocatable, which gfortran does not always set.
void note_span(tree assignment) {
  tree name = descriptor_of_span(TREE_OPERAND(assignment, 0)), source = descriptor_of_span(TREE_OPERAND(assignment, 1));
  if (!name || !source || !DECL_P(name) || !is_associate_name(name)) return;
  tree owner = TREE_CODE(source) == COMPONENT_REF ? TREE_OPERAND(source, 1) : root_of(source);
  auto element = [](tree descriptor) { return TYPE_SIZE_UNIT(target_type(TREE_TYPE(descriptor))); };
  // In `associate(x => all%x)` only the `span` says how far apart the elements are.
  bool is_same_size = element(name) && element(source) && operand_equal_p(element(name), element(source));
  if (DECL_P(owner) && !counts_in_spans(owner) && is_same_size) DECL_LANG_FLAG_6(name) = false;
}

tree target_type(tree holder_type) {
  if (is_class(holder_type)) return target_type(TREE_TYPE(TYPE_FIELDS(holder_type)));
  if (!is_descriptor(holder_type)) return TREE_TYPE(holder_type);
  tree array = TREE_TYPE(lang_hooks.decls.omp_array_data(build0(PLACEHOLDER_EXPR, holder_type), true));
  return TREE_CODE(array) == ARRAY_TYPE && !TYPE_STRING_FLAG(array) ? TREE_TYPE(array) : array;
}

int rank_of(tree descriptor_type) {
  int rank = facts_of(descriptor_type).rank;
  return rank == ArrayFacts::MAX_RANK ? -1 : rank;
}

tree find_field(tree record, const std::string &name) {
  for (tree field = TYPE_FIELDS(record); field; field = DECL_CHAIN(field))
    if (TREE_CODE(field) == FIELD_DECL && DECL_NAME(field) && name == IDENTIFIER_POINTER(DECL_NAME(field)))
      return field;
  return NULL_TREE;
}

tree length_field(tree field) {
  bool is_component = lang_GNU_Fortran() && field && TREE_CODE(field) == FIELD_DECL;
  return is_component ? find_field(DECL_CONTEXT(field), "_" + name_of(field) + "_length") : NULL_TREE;
}

tree user_variable(tree decl) {
  if (!VAR_P(decl) || !DECL_ARTIFICIAL(decl) || !is_plain_array(TREE_TYPE(decl)) || !DECL_LANG_SPECIFIC(decl))
    return decl;
  // gfortran's `lang_decl` starts with GFC_DECL_SAVED_DESCRIPTOR.
  tree argument = *reinterpret_cast<tree *>(DECL_LANG_SPECIFIC(decl));
  return argument && DECL_P(argument) ? argument : decl;
}

bool is_compiler_temporary(tree decl) {
  if (!VAR_P(decl) || !DECL_ARTIFICIAL(decl) || user_variable(decl) != decl) return false;
  // A lambda's capture has a value. The flag is GFC_DECL_RESULT.
  return !lang_GNU_Fortran() ? !DECL_HAS_VALUE_EXPR_P(decl) : !(DECL_LANG_FLAG_5(decl) || is_associate_name(decl));
}

// GCC's own copies of `a` are called `a.1` and so on.
std::string name_of(tree decl) {
  std::string name = DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "";
  return name.substr(0, name.find('.'));
}

std::vector<Dimension> declared_dimensions(tree type) {
  std::vector<Dimension> dimensions;
  auto index = [](tree value) { return fold_convert(ssizetype, value); };
  for (int n = 0; is_plain_array(type) && n < facts_of(type).rank; n++) {
    const ArrayFacts &facts = facts_of(type);
    tree lower = index(facts.lower[n]), extent = NULL_TREE;
    if (facts.upper[n])
      extent = size_binop(PLUS_EXPR, size_binop(MINUS_EXPR, index(facts.upper[n]), lower), ssize_int(1));
    dimensions.push_back({lower, extent, index(facts.stride[n])});
  }
  return dimensions;
}

} // namespace heddle
