// Exports types, declarations and expressions, with their layout worked out.

#include "data.h"

namespace heddle {

tree receiver;
static std::set<Id> *current_uses;
// These two are about the current function.
static std::map<unsigned, Id> ssa_ids;
static std::multiset<Id> address_taken;

Recording::Recording(std::set<Id> &uses) : outer(current_uses) { current_uses = &uses; }
Recording::~Recording() { current_uses = outer; }

void begin_function() {
  ssa_ids.clear();
  address_taken.clear();
}

const std::multiset<Id> &addresses_taken() { return address_taken; }

Id id_of(tree decl) {
  static Id ssa_names;
  if (TREE_CODE(decl) != SSA_NAME) return 2 * DECL_UID(decl);
  return ssa_ids.emplace(SSA_NAME_VERSION(decl), 2 * ssa_names++ + 1).first->second;
}

static Json intern(std::map<std::string, unsigned> &table, const Json &json) {
  return number(table.emplace(json, table.size()).first->second);
}

Json export_location(location_t location) {
  expanded_location place = expand_location(location);
  return list({intern(unit.files, quote(place.file ? place.file : "")), number(place.line), number(place.column)});
}

static const char *kind_of(tree type) {
  switch (TREE_CODE(type)) {
  case VOID_TYPE: return "void";
  case BOOLEAN_TYPE: return TYPE_PRECISION(type) == 1 && TYPE_UNSIGNED(type) ? "bool" : "integer";
  case OFFSET_TYPE: return "integer";
  case REAL_TYPE: return DECIMAL_FLOAT_TYPE_P(type) ? "opaque" : "real";
  case POINTER_TYPE:
  case REFERENCE_TYPE:
  case NULLPTR_TYPE: return "pointer";
  case COMPLEX_TYPE: return "complex";
  case VECTOR_TYPE: return "vector";
  case ARRAY_TYPE: return "array";
  default: return INTEGRAL_TYPE_P(type) ? "integer" : "opaque";
  }
}

static bool holds_plain_pointer(tree type, int depth = 0) {
  if (depth > 8) return true;
  if (POINTER_TYPE_P(type)) return !TYPE_RESTRICT(type) || holds_plain_pointer(TREE_TYPE(type), depth + 4);
  if (TREE_CODE(type) == ARRAY_TYPE) return holds_plain_pointer(TREE_TYPE(type), depth);
  if (RECORD_OR_UNION_TYPE_P(type))
    for (tree field = TYPE_FIELDS(type); field; field = DECL_CHAIN(field))
      if (TREE_CODE(field) == FIELD_DECL && holds_plain_pointer(TREE_TYPE(field), depth + 1)) return true;
  return false;
}

// The type of an object's pointer to its virtual table, or to gfortran's table of its type.
static bool is_table_pointer(tree type) {
  tree name = POINTER_TYPE_P(type) ? TYPE_IDENTIFIER(TREE_TYPE(type)) : NULL_TREE;
  return name && (id_equal(name, "__vtbl_ptr_type") || startswith(IDENTIFIER_POINTER(name), "__vtype_"));
}

static Json describe_type(tree type) {
  Object json;
  json.add("kind", quote(kind_of(type))).add("align", number(MAX(TYPE_ALIGN_UNIT(type), 1)));
  if (int_size_in_bytes(type) >= 0) json.add("bytes", number(int_size_in_bytes(type)));
  if (INTEGRAL_TYPE_P(type) || SCALAR_FLOAT_TYPE_P(type) || TREE_CODE(type) == OFFSET_TYPE)
    json.add("bits", number(TYPE_PRECISION(type))).flag("signed", !TYPE_UNSIGNED(type));
  if (SCALAR_FLOAT_TYPE_P(type)) json.add("digits", number(REAL_MODE_FORMAT(TYPE_MODE(type))->p));
  if (TREE_CODE(type) == COMPLEX_TYPE || TREE_CODE(type) == VECTOR_TYPE || TREE_CODE(type) == ARRAY_TYPE)
    json.add("element", export_type(TREE_TYPE(type)));
  json.flag("restrict", POINTER_TYPE_P(type) && TYPE_RESTRICT(type)).flag("table_pointer", is_table_pointer(type));
  // The flag is gfortran's GFC_DESCRIPTOR_TYPE_P.
  json.flag("descriptor", lang_GNU_Fortran() && TREE_CODE(type) == RECORD_TYPE && TYPE_LANG_FLAG_1(type));
  // A coarray's descriptor has more dimensions than its rank.
  tree object = POINTER_TYPE_P(type) ? TREE_TYPE(type) : type;
  if (lang_GNU_Fortran() && !flag_coarray && is_descriptor(object) && rank_of(object) > 0)
    json.add("rank", number(rank_of(object)));
  return json.flag("holds_plain_pointer", holds_plain_pointer(type));
}

Json export_type(tree type) {
  static std::map<unsigned, Json> known;
  Json &index = known[TYPE_UID(type)];
  if (index.empty()) index = intern(unit.types, describe_type(type));
  return index;
}

tree pointer_of_variable_sized(tree decl) {
  if (!DECL_SIZE(decl) || TREE_CODE(DECL_SIZE(decl)) == INTEGER_CST || !DECL_HAS_VALUE_EXPR_P(decl)) return NULL_TREE;
  tree pointer = TREE_OPERAND(DECL_VALUE_EXPR(decl), 0);
  return DECL_P(pointer) ? pointer : NULL_TREE;
}

static Json describe_decl(tree decl) {
  Object json;
  json.add("type", export_type(TREE_TYPE(decl)));
  if (TREE_CODE(decl) == SSA_NAME) return json;
  if (DECL_NAME(decl)) json.add("name", quote(IDENTIFIER_POINTER(DECL_NAME(decl))));
  if (DECL_USER_ALIGN(decl)) json.add("align", number(DECL_ALIGN_UNIT(decl)));
  if (DECL_HAS_VALUE_EXPR_P(decl)) json.add("value", export_expr(DECL_VALUE_EXPR(decl)));
  // This flag is gfortran's GFC_DECL_ASSOCIATE_VAR_P.
  json.flag("associate", lang_GNU_Fortran() && DECL_LANG_FLAG_7(decl));
  return json.flag("volatile", TREE_THIS_VOLATILE(decl));
}

Json export_decl(tree decl) {
  Id id = id_of(decl);
  current_uses->insert(id);
  bool is_function = TREE_CODE(decl) == FUNCTION_DECL;
  bool is_symbol = is_function || (VAR_P(decl) && is_global_var(decl) && !DECL_HAS_VALUE_EXPR_P(decl));
  if (is_symbol && !unit.symbols.count(id))
    unit.symbols[id] = {keep(decl), is_function ? NULL_TREE : keep(DECL_INITIAL(decl))};
  if (!is_function && !unit.decls.count(id)) {
    Piece &piece = unit.decls[id];
    Recording recording(piece.uses);
    piece.json = describe_decl(decl);
  }
  return number(id);
}

static Json unsupported(tree expr) { return tagged("unsupported", quote(get_tree_code_name(TREE_CODE(expr)))); }

static Json export_number(tree constant) {
  unsigned char bytes[16] = {};
  if (TREE_CODE(TREE_TYPE(constant)) != NULLPTR_TYPE && !native_encode_expr(constant, bytes, sizeof bytes))
    return unsupported(constant);
  uint64_t halves[2];
  memcpy(halves, bytes, sizeof halves);
  return tagged("number",
                list({export_type(TREE_TYPE(constant)), std::to_string(halves[0]), std::to_string(halves[1])}));
}

static Json export_bytes(tree type, const char *bytes, size_t length) {
  std::vector<Json> numbers;
  for (size_t n = 0; n < length; n++) numbers.push_back(number((unsigned char)bytes[n]));
  return tagged("bytes", list({export_type(type), list(numbers)}));
}

static Json export_elements(tree type, const std::vector<Json> &elements) {
  return tagged("constructor", list({export_type(type), list(elements)}));
}

static Json element(HOST_WIDE_INT bit, HOST_WIDE_INT width, HOST_WIDE_INT repeat, const Json &value) {
  return list({number(bit), number(width), number(repeat), value});
}

static Json export_record_constructor(tree constructor) {
  std::vector<Json> elements;
  unsigned n;
  tree field, value;
  FOR_EACH_CONSTRUCTOR_ELT(CONSTRUCTOR_ELTS(constructor), n, field, value) {
    if (!field) return unsupported(constructor);
    HOST_WIDE_INT width = DECL_BIT_FIELD(field) ? tree_to_shwi(DECL_SIZE(field)) : 0;
    elements.push_back(element(int_bit_position(field), width, 1, export_expr(value)));
  }
  return export_elements(TREE_TYPE(constructor), elements);
}

static Json export_array_constructor(tree constructor) {
  tree type = TREE_TYPE(constructor), domain = TREE_CODE(type) == ARRAY_TYPE ? TYPE_DOMAIN(type) : NULL_TREE;
  HOST_WIDE_INT low = domain && TYPE_MIN_VALUE(domain) ? TREE_INT_CST_LOW(TYPE_MIN_VALUE(domain)) : 0;
  HOST_WIDE_INT bytes = int_size_in_bytes(TREE_TYPE(type)), next = 0;
  std::vector<Json> elements;
  unsigned n;
  tree index, value;
  FOR_EACH_CONSTRUCTOR_ELT(CONSTRUCTOR_ELTS(constructor), n, index, value) {
    bool is_range = index && TREE_CODE(index) == RANGE_EXPR;
    if (index) next = (TREE_INT_CST_LOW(is_range ? TREE_OPERAND(index, 0) : index) - low) * bytes;
    HOST_WIDE_INT repeat =
        is_range ? TREE_INT_CST_LOW(TREE_OPERAND(index, 1)) - TREE_INT_CST_LOW(TREE_OPERAND(index, 0)) + 1 : 1;
#if GCCPLUGIN_VERSION_MAJOR >= 15
    if (TREE_CODE(value) == RAW_DATA_CST) {
      elements.push_back(element(8 * next, 0, 1, export_bytes(type, RAW_DATA_POINTER(value), RAW_DATA_LENGTH(value))));
      next += RAW_DATA_LENGTH(value);
      continue;
    }
#endif
    elements.push_back(element(8 * next, 0, repeat, export_expr(value)));
    next += repeat * (VECTOR_TYPE_P(type) ? int_size_in_bytes(TREE_TYPE(value)) : bytes);
  }
  return export_elements(type, elements);
}

static Json export_vector(tree vector) {
  std::vector<Json> elements;
  HOST_WIDE_INT bits = 8 * int_size_in_bytes(TREE_TYPE(TREE_TYPE(vector)));
  for (unsigned n = 0; n < VECTOR_CST_NELTS(vector).to_constant(); n++)
    elements.push_back(element(n * bits, 0, 1, export_expr(VECTOR_CST_ELT(vector, n))));
  return export_elements(TREE_TYPE(vector), elements);
}

// The way from an object, or from a pointer, to a part of it.
struct Path {
  HOST_WIDE_INT bit = 0;
  std::vector<Json> terms;
  // The language's type-based aliasing rule holds.
  bool typed = flag_strict_aliasing;

  void add_term(tree index, tree low, tree scale) {
    if (TREE_CODE(index) == INTEGER_CST && TREE_CODE(low) == INTEGER_CST && TREE_CODE(scale) == INTEGER_CST)
      bit += 8 * (TREE_INT_CST_LOW(index) - TREE_INT_CST_LOW(low)) * TREE_INT_CST_LOW(scale);
    else
      terms.push_back(list({export_expr(index), export_expr(low), export_expr(scale)}));
  }

  void add_step(tree step) {
    switch (TREE_CODE(step)) {
    case COMPONENT_REF:
      add_term(component_ref_field_offset(step), size_zero_node, size_one_node);
      bit += TREE_INT_CST_LOW(DECL_FIELD_BIT_OFFSET(TREE_OPERAND(step, 1)));
      typed &= TREE_CODE(TREE_TYPE(TREE_OPERAND(step, 0))) == RECORD_TYPE;
      break;
    case ARRAY_REF:
    case ARRAY_RANGE_REF:
      add_term(TREE_OPERAND(step, 1), array_ref_low_bound(step), array_ref_element_size(step));
      break;
    case IMAGPART_EXPR: bit += 8 * int_size_in_bytes(TREE_TYPE(step)); break;
    case REALPART_EXPR: break;
    case BIT_FIELD_REF: bit += TREE_INT_CST_LOW(TREE_OPERAND(step, 2)); [[fallthrough]];
    default: typed = false;
    }
  }
};

// 0 unless it is a bit-field.
static HOST_WIDE_INT width_of(tree reference) {
  if (TREE_CODE(reference) == BIT_FIELD_REF && INTEGRAL_TYPE_P(TREE_TYPE(reference)))
    return TREE_INT_CST_LOW(TREE_OPERAND(reference, 1));
  if (TREE_CODE(reference) == COMPONENT_REF && DECL_BIT_FIELD(TREE_OPERAND(reference, 1)))
    return TREE_INT_CST_LOW(DECL_SIZE(TREE_OPERAND(reference, 1)));
  return 0;
}

// Whether it is the pointer of an allocatable component. Behind a `class` variable, its type has lost `restrict`.
static bool is_owning_pointer(tree reference) {
  if (!lang_GNU_Fortran() || TREE_CODE(reference) != COMPONENT_REF || !POINTER_TYPE_P(TREE_TYPE(reference)))
    return false;
  tree object = TREE_OPERAND(reference, 0), component = is_descriptor(TREE_TYPE(object)) ? object : reference;
  return TREE_CODE(component) == COMPONENT_REF && is_allocatable(TREE_TYPE(component), TREE_OPERAND(component, 1));
}

static Json export_reference(tree reference) {
  Path path;
  tree base = reference, type = TREE_TYPE(reference);
  for (; handled_component_p(base); base = TREE_OPERAND(base, 0)) path.add_step(base);
  bool indirect = TREE_CODE(base) == MEM_REF || TREE_CODE(base) == INDIRECT_REF;
  if (indirect && TREE_OPERAND(base, 0) == receiver) return tagged("slot", number(path.bit / POINTER_SIZE));
  if (TREE_CODE(base) == MEM_REF) {
    path.bit += 8 * TREE_INT_CST_LOW(TREE_OPERAND(base, 1));
    path.typed = path.typed && get_deref_alias_set(TREE_OPERAND(base, 1)) == get_alias_set(TREE_TYPE(base));
  }
  bool has_value = VAR_P(base) && DECL_HAS_VALUE_EXPR_P(base);
  path.typed = path.typed && !has_value && !AGGREGATE_TYPE_P(type) && get_alias_set(reference) != 0;
  tree object = indirect ? TREE_OPERAND(base, 0) : base;
  if (indirect && TREE_CODE(object) == ADDR_EXPR) object = TREE_OPERAND(object, 0), indirect = false;

  Object json;
  json.add("type", export_type(type)).add("base", export_expr(object)).flag("indirect", indirect);
  if (path.bit) json.add("bit", number(path.bit));
  if (width_of(reference)) json.add("width", number(width_of(reference)));
  if (!path.terms.empty()) json.add("terms", list(path.terms));
  unsigned align = TYPE_ALIGN(type);
  if (TREE_CODE(base) != INDIRECT_REF) align = MIN(align, get_object_alignment(reference));
  json.add("align", number(MAX(align / 8, 1))).flag("typed", path.typed).flag("owning", is_owning_pointer(reference));
  return tagged("reference", json.flag("volatile", TREE_THIS_VOLATILE(reference)));
}

static Json export_address(tree object) {
  if (TREE_CODE(object) == FUNCTION_DECL) return tagged("function", export_decl(object));
  tree base = get_base_address(object);
  if (base && DECL_P(base)) address_taken.insert(id_of(base));
  return tagged("address", export_expr(object));
}

Json export_operation(tree_code code, tree type, const std::vector<tree> &operands) {
  std::vector<Json> exported;
  for (tree operand : operands) exported.push_back(export_expr(operand));
  return tagged("operation", list({quote(get_tree_code_name(code)), export_type(type), list(exported)}));
}

Json export_expr(tree expr) {
  if (!expr) return "";
  tree_code code = TREE_CODE(expr);
  switch (code) {
  case VAR_DECL:
  case PARM_DECL:
  case RESULT_DECL:
  case SSA_NAME: return tagged("var", export_decl(expr));
  case CONST_DECL: return export_expr(DECL_INITIAL(expr));
  case INTEGER_CST:
  case REAL_CST: return export_number(expr);
  case COMPLEX_CST: return export_operation(COMPLEX_EXPR, TREE_TYPE(expr), {TREE_REALPART(expr), TREE_IMAGPART(expr)});
  case VECTOR_CST: return export_vector(expr);
  case STRING_CST: return export_bytes(TREE_TYPE(expr), TREE_STRING_POINTER(expr), TREE_STRING_LENGTH(expr));
  case CONSTRUCTOR:
    return RECORD_OR_UNION_TYPE_P(TREE_TYPE(expr)) ? export_record_constructor(expr) : export_array_constructor(expr);
  case ADDR_EXPR: return export_address(TREE_OPERAND(expr, 0));
  case MEM_REF:
  case INDIRECT_REF: return export_reference(expr);
  case OBJ_TYPE_REF:
  case SAVE_EXPR:
  case NON_LVALUE_EXPR: return export_expr(TREE_OPERAND(expr, 0));
  case COMPOUND_LITERAL_EXPR: return export_expr(COMPOUND_LITERAL_EXPR_DECL(expr));
  default: break;
  }
  if (handled_component_p(expr)) return export_reference(expr);
  if (UNARY_CLASS_P(expr) || BINARY_CLASS_P(expr) || COMPARISON_CLASS_P(expr) || code == COND_EXPR)
    return export_operation(code, TREE_TYPE(expr),
                            {&TREE_OPERAND(expr, 0), &TREE_OPERAND(expr, 0) + TREE_CODE_LENGTH(code)});
  return unsupported(expr);
}

} // namespace heddle
