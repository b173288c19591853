// At the end of the file, gathers what the device can reach into one record.
//
// Reachability is followed here because GCC's own `declare target` marks miss constructors, virtual methods and the
// callees of OpenACC regions.

#include "heddle.h"

namespace heddle {

bool is_device_variable(tree decl) {
  return has_attribute(decl, "omp declare target") || has_attribute(decl, "omp declare target link");
}

static std::string assembler_name(tree decl) {
  return targetm.strip_name_encoding(IDENTIFIER_POINTER(DECL_ASSEMBLER_NAME(decl)));
}

class Gathering {
  std::set<Id> wanted, done;
  Recording recording{wanted};
  // Fortran may declare a procedure apart from its definition in the same file.
  std::map<std::string, tree> public_functions;
  std::map<Id, Json> definitions;
  std::string suffix;

  Json use(const Piece &piece) {
    wanted.insert(piece.uses.begin(), piece.uses.end());
    return piece.json;
  }

  Json define_function(tree decl) {
    if (unit.functions.count(id_of(decl))) return tagged("function", use(unit.functions[id_of(decl)]));
    // GCC may have forgotten a thunk's offsets by now, but they are in its name.
    cgraph_node *target = cgraph_node::get(decl);
    while (target && target->callees && startswith(assembler_name(target->decl).c_str(), "_ZT"))
      target = target->callees->callee->ultimate_alias_target();
    if (target && target->decl != decl)
      return tagged("thunk", list({export_decl(target->decl), quote(assembler_name(decl))}));
    if (TREE_PUBLIC(decl) && public_functions.count(assembler_name(decl)))
      export_decl(public_functions[assembler_name(decl)]);
    return "";
  }

  Json define_variable(const Symbol &symbol) {
    tree decl = symbol.decl, initial = DECL_INITIAL(decl) == error_mark_node ? symbol.initial : DECL_INITIAL(decl);
    if (initial == error_mark_node || !DECL_SIZE_UNIT(decl)) return "";
    if (DECL_EXTERNAL(decl) && !(initial && TREE_READONLY(decl))) return "";
    Object json;
    json.add("bytes", number(TREE_INT_CST_LOW(DECL_SIZE_UNIT(decl)))).add("initial", export_expr(initial));
    json.flag("read_only", TREE_READONLY(decl)).flag("artificial", DECL_ARTIFICIAL(decl));
    json.flag("declared", is_device_variable(decl)).flag("link", has_attribute(decl, "omp declare target link"));
    json.flag("thread_local", DECL_THREAD_LOCAL_P(decl));
    if (tree owner = decl_function_context(decl)) json.add("owner", number(id_of(owner)));
    if (symtab_node::get(decl) && DECL_SECTION_NAME(decl)) json.add("section", quote(DECL_SECTION_NAME(decl)));
    return tagged("variable", json.flag("listed", is_listed(decl)));
  }

  Json define(const Symbol &symbol) {
    symtab_node *node = symtab_node::get(symbol.decl);
    if (node && node->alias && node->analyzed) return tagged("alias", export_decl(node->get_alias_target()->decl));
    return VAR_P(symbol.decl) ? define_variable(symbol) : define_function(symbol.decl);
  }

  void follow_uses() {
    while (!wanted.empty()) {
      Id id = wanted.extract(wanted.begin()).value();
      if (!done.insert(id).second) continue;
      if (unit.decls.count(id)) use(unit.decls[id]);
      if (unit.symbols.count(id)) definitions[id] = define(unit.symbols[id]);
    }
  }

  static bool is_listed(tree decl) {
    varpool_node *node = varpool_node::get(decl);
    return node && node->definition && !node->alias && !DECL_EXTERNAL(decl) && is_device_variable(decl) &&
           !DECL_HAS_VALUE_EXPR_P(decl) && !DECL_THREAD_LOCAL_P(decl);
  }

  static bool is_weak(tree decl) {
    return DECL_WEAK(decl) || DECL_COMDAT(decl) || DECL_EXTERNAL(decl) ||
           (VAR_P(decl) && DECL_COMMON(decl) && !DECL_INITIAL(decl));
  }

  // Unique in the program.
  std::string link_name(tree decl) {
    if (TREE_PUBLIC(decl)) return assembler_name(decl);
    return (DECL_NAME(decl) ? IDENTIFIER_POINTER(DECL_NAME(decl)) : "") + ("." + number(id_of(decl))) + suffix;
  }

  Json export_symbol(tree decl, const Json &definition) {
    Object json;
    json.add("name", quote(link_name(decl))).add("at", export_location(DECL_SOURCE_LOCATION(decl)));
    if (DECL_NAME(decl))
      json.add("source_name", quote(lang_hooks.decl_printable_name(decl, !VAR_P(decl) && lang_GNU_CXX())));
    return json.flag("public", TREE_PUBLIC(decl)).flag("weak", is_weak(decl)).add("definition", definition);
  }

  static Json in_order(const std::map<std::string, unsigned> &table) {
    std::vector<Json> items(table.size());
    for (auto &[json, index] : table) items[index] = json;
    return list(items);
  }

public:
  std::vector<Entry> entries;

  // Returns whether the file has any device code.
  bool gather() {
    symtab_node *node;
    FOR_EACH_DEFINED_SYMBOL(node) {
      tree decl = node->decl;
      bool is_function = TREE_CODE(decl) == FUNCTION_DECL;
      if (is_function && TREE_PUBLIC(decl) && unit.functions.count(id_of(decl)))
        public_functions[assembler_name(decl)] = decl;
      bool is_marked = unit.is_library || has_attribute(decl, "omp declare target");
      if ((is_marked && TREE_PUBLIC(decl) && !DECL_EXTERNAL(decl)) || (!is_function && is_listed(decl)))
        export_decl(decl);
      // Another file may name a marked constructor by its alias.
      if (node->alias && node->analyzed && has_attribute(node->ultimate_alias_target()->decl, "omp declare target"))
        export_decl(decl);
    }
    for (const Region &region : unit.regions) use({"", region.uses});
    for (const Piece &initializer : unit.initializers) use(initializer);
    follow_uses();
    std::string contents = main_input_filename;
    for (auto &[id, definition] : definitions) contents += definition;
    for (const Region &region : unit.regions) contents += region.members;
    char hash[20];
    suffix.assign(hash, snprintf(hash, sizeof hash, ".%012" PRIx64, checksum(contents) >> 16));
    return !done.empty() || !unit.regions.empty() || unit.is_library;
  }

  Json code() {
    Object decls, symbols;
    for (Id id : done)
      if (unit.decls.count(id)) decls.add(number(id), unit.decls[id].json);
    for (auto &[id, definition] : definitions) {
      tree decl = unit.symbols[id].decl;
      symbols.add(number(id), export_symbol(decl, definition));
      if (VAR_P(decl) && is_listed(decl)) entries.push_back({VARIABLE_ENTRY, decl, link_name(decl)});
    }
    std::vector<Json> regions, initializers;
    for (Region &region : unit.regions) {
      if (!cgraph_node::get(region.host_function)) continue;
      std::string name = assembler_name(region.host_function) + suffix;
      regions.push_back(region.members.add("name", quote(name)));
      entries.push_back({REGION_ENTRY, region.host_function, name});
    }
    for (const Piece &initializer : unit.initializers) initializers.push_back(initializer.json);
    Object json;
    json.flag("fortran", lang_GNU_Fortran()).add("files", in_order(unit.files)).add("types", in_order(unit.types));
    return json.add("decls", decls)
        .add("symbols", symbols)
        .add("regions", list(regions))
        .add("initializers", list(initializers));
  }

  Json index() {
    std::vector<Json> names[2];
    for (auto &[id, definition] : definitions)
      if (tree decl = unit.symbols[id].decl; TREE_PUBLIC(decl) && !definition.empty())
        names[is_weak(decl)].push_back(quote(link_name(decl)));
    Object json;
    json.add("source", quote(main_input_filename)).add("defines", list(names[0])).add("defines_weakly", list(names[1]));
    return json.add("options", quote(unit.options)).flag("has_entries", !entries.empty());
  }
};

static int generated_offload;

// A GCC that was configured for offloading would also write its own tables and intermediate code.
static void cancel_own_offloading() {
  g->have_offload = false;
  generated_offload = std::exchange(flag_generate_offload, 0);
  vec_free(offload_funcs);
  vec_free(offload_vars);
}

// The debugging information was begun with this flag, and must be finished with it.
void restore_offload_flag() { flag_generate_offload = generated_offload; }

void finish_unit() {
  if (seen_error()) return;
  Gathering gathering;
  if (gathering.gather()) {
    Json code = gathering.code();
    emit_record(gathering.index(), code);
  }
  for (const Site &site : unit.sites)
    if (varpool_node::get(site.kinds)) gathering.entries.push_back({SITE_ENTRY, site.kinds, site.text});
  emit_table(gathering.entries);
  cancel_own_offloading();
}

} // namespace heddle
