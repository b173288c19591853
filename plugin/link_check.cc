// Gives an object with regions a constructor that speaks up if the link was not Heddle's. Such a program has no device
// code, and libgomp would run its regions on the host without a word.

#include "heddle.h"

namespace heddle {

static tree hidden_weak_byte(const char *name, bool is_defined) {
  tree decl = build_decl(UNKNOWN_LOCATION, VAR_DECL, get_identifier(name), char_type_node);
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  TREE_PUBLIC(decl) = TREE_ADDRESSABLE(decl) = DECL_ARTIFICIAL(decl) = DECL_IGNORED_P(decl) = 1;
  DECL_VISIBILITY(decl) = VISIBILITY_HIDDEN;
  DECL_VISIBILITY_SPECIFIED(decl) = 1;
  TREE_STATIC(decl) = is_defined;
  DECL_EXTERNAL(decl) = !is_defined;
  declare_weak(decl);
  if (!is_defined) return decl;
  varpool_node::finalize_decl(decl);
  if (varpool_node *node = varpool_node::get(decl); !node->analyzed) node->analyze();
  return decl;
}

template <typename... Trees> static tree call_libc(tree result, const char *name, Trees... arguments) {
  tree callee = build_fn_decl(name, build_function_type_list(result, TREE_TYPE(arguments)..., NULL_TREE));
  SET_DECL_ASSEMBLER_NAME(callee, DECL_NAME(callee));
  return build_call_expr(callee, sizeof...(arguments), arguments...);
}

static tree literal(const std::string &text) { return build_string_literal(text.size() + 1, text.c_str()); }

static tree is_zero(tree value) { return build2(EQ_EXPR, boolean_type_node, value, build_zero_cst(TREE_TYPE(value))); }

static tree if_else(tree test, tree yes, tree no = build_empty_stmt(UNKNOWN_LOCATION)) {
  return build3(COND_EXPR, void_type_node, test, yes, no);
}

static tree both(tree first, tree second) { return build2(COMPOUND_EXPR, void_type_node, first, second); }

static tree offloading_is(const char *policy) {
  auto setting = [] { return call_libc(ptr_type_node, "getenv", literal("OMP_TARGET_OFFLOAD")); };
  tree is_equal = is_zero(call_libc(integer_type_node, "strcasecmp", setting(), literal(policy)));
  return build3(COND_EXPR, boolean_type_node, is_zero(setting()), boolean_false_node, is_equal);
}

static tree say(const std::string &problem) {
  std::string text = "heddle: " + problem + "\nhelp: put `heddle` in front of the command that links it\n";
  return call_libc(ssizetype, "write", build_int_cst(integer_type_node, 2), literal(text), size_int(text.size()));
}

void emit_link_check() {
  std::string cause =
      std::string("the program or library that holds ") + lbasename(main_input_filename) + " was linked without Heddle";
  tree fail = both(say("error: OMP_TARGET_OFFLOAD is mandatory, but " + cause),
                   call_libc(void_type_node, "_exit", integer_one_node));
  tree warn = if_else(offloading_is("disabled"), build_empty_stmt(UNKNOWN_LOCATION),
                      say("warning: " + cause + ", so its regions run on the host"));
  tree has_spoken = hidden_weak_byte("__heddle_link_checked", true);
  tree speak = both(build2(MODIFY_EXPR, void_type_node, has_spoken, build_one_cst(char_type_node)),
                    if_else(offloading_is("mandatory"), fail, warn));
  tree image = build_fold_addr_expr(hidden_weak_byte("__heddle_image_start", false));
  cgraph_build_static_cdtor('I', if_else(is_zero(image), if_else(is_zero(has_spoken), speak)), DEFAULT_INIT_PRIORITY);
  // With -flto the next pass needs every function lowered.
  symtab->process_new_functions();
}

} // namespace heddle
