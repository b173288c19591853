// What the plugin's files share. crates/gimple defines the format that they write.
#pragma once

#include "json.h"

namespace heddle {

// Names a declaration or an SSA name in its unit.
using Id = unsigned;

// Exported text, and the declarations that it names.
struct Piece {
  Json json;
  std::set<Id> uses;
};

// While one lives, it collects the declarations that are exported.
class Recording {
  std::set<Id> *outer;

public:
  explicit Recording(std::set<Id> &uses);
  ~Recording();
};

struct Symbol {
  tree decl;
  // GCC drops it when the host's code no longer needs the variable.
  tree initial;
};

struct Region {
  tree host_function;
  Object members;
  std::set<Id> uses;
  // How often the body takes the address of each variable. That makes no other name for it when the region starts.
  std::map<Id, size_t> addresses_taken;
};

struct Site {
  tree kinds;
  Json text;
};

// All that has been exported. The end of the file shows how much of it the device can reach.
struct Unit {
  // Export every function and variable.
  bool is_library = false;
  // Export every public function, since `do concurrent` may call a pure one from another file.
  bool is_stdpar = false;
  bool sanitizes = false;
  // Write the record to this file, and compile nothing for the host.
  const char *output = nullptr;
  // What the command wants the object to remember.
  const char *options = "";
  // What the directive reader has found, as `/BLOCK/` and `LINE:NAME`. Its `Needs` has their meanings.
  std::set<std::string> declared_blocks, converted;
  std::map<std::string, unsigned> files, types;
  std::map<Id, Piece> decls, functions;
  std::map<Id, Symbol> symbols;
  std::vector<Region> regions, host_regions;
  std::vector<Piece> initializers;
  std::vector<Site> sites;
  // Hidden from the garbage collector otherwise.
  tree kept = NULL_TREE;
};
extern Unit unit;

inline tree keep(tree node) {
  unit.kept = tree_cons(NULL_TREE, node, unit.kept);
  return node;
}

inline bool has_attribute(tree decl, const char *name) { return lookup_attribute(name, DECL_ATTRIBUTES(decl)); }

// Nested statements count too, and the walk stops at the first.
template <typename Test> bool any_statement(gimple_seq statements, Test test) {
  auto visit = [](gimple_stmt_iterator *at, bool *is_found, walk_stmt_info *walk) {
    *is_found = (*static_cast<Test *>(walk->info))(gsi_stmt(*at));
    return *is_found ? integer_one_node : NULL_TREE;
  };
  walk_stmt_info walk = {};
  walk.info = &test;
  walk_gimple_seq(statements, visit, nullptr, &walk);
  return walk.callback_result;
}

// trees.cc
void begin_function();
// The parameter through which a region receives its slots, while its prologue is exported.
extern tree receiver;
const std::multiset<Id> &addresses_taken();
Id id_of(tree decl);
Json export_location(location_t location);
Json export_type(tree type);
Json export_decl(tree decl);
// Empty for a null tree.
Json export_expr(tree expr);
Json export_operation(tree_code code, tree type, const std::vector<tree> &operands);
tree pointer_of_variable_sized(tree decl);

// statements.cc
void append_statement(std::vector<Json> &block, gimple *statement);
Json export_block(gimple_seq statements);
// Finds the regions in code that the device never runs.
void export_unused(gimple_seq statements);
Object export_options();
void export_function(function *fun);

// clauses.cc
bool has_kind(tree clause, gomp_map_kind kind);
Json export_clauses(tree clauses, gimple *construct);

// regions.cc
// The variable that a clause gives the region a version of, if any.
tree variable_of(tree clause, bool is_openacc);
void begin_region(gomp_target *statement);
// Empty for any other assembly.
Json export_marker(gasm *assembly);
void finish_directives_in(gimple_seq lowered);
void finish_directives(function *fun);

// mixed_models.cc
// While one lives, the thread-local variables that an OpenACC region names seem to be plain ones.
class OrdinaryThreadLocals {
  std::map<tree, tls_model> models;

public:
  explicit OrdinaryThreadLocals(tree statement);
  ~OrdinaryThreadLocals();
};
void lower_mixed_directives(function *fun);
void reveal_mixed_directives(function *fun);

// sanitize.cc
void sanitize_function(function *fun);

// sites.cc
struct Slot {
  std::string name;
  // The variable that the region reaches through the slot, if known.
  tree variable;
  // The slot holds what the variable points to, or a part of it.
  bool is_section;
  unsigned kind;
  unsigned HOST_WIDE_INT bytes;
  // For a slot that the plugin has added, the kind that tells the device's compiler the same.
  std::optional<unsigned> equivalent = {};
};
void note_source(gassign *assign);
void forget_sources();
tree root_of(tree expr);
std::vector<Slot> slots_of(gomp_target *statement, gbind *around);
// Gives the slots of OpenACC's implicit `firstprivate` their own kind, once `set_copyin_apart` has seen the clauses.
void pass_firstprivate(gomp_target *statement, gbind *around, std::vector<Slot> &slots);
void record_site(gomp_target *statement, gbind *around, const std::vector<Slot> &slots);

// host_loops.cc
void limit_host_threads(function *fun);
void order_loops_for_host(function *fun);

// host_regions.cc
// Whether these are the clauses of `target device(ancestor: 1)`.
bool runs_on_host(tree clauses);
Json export_host_region(gomp_target *statement);
void finish_host_region(gomp_target *statement, const std::vector<Slot> &slots);

// openacc.cc
void keep_kernels_whole();
void keep_updates_of_declared(gomp_target *directive);
void set_copyin_apart(tree clauses);
void export_sizes(Object &region, tree clauses);
void append_declarations(std::vector<Json> &block, gbind *bind);
void close_loops_before_cleanups(function *fun);

// variants.cc
// A trait whose name starts so matches everywhere.
inline const char granted_trait_prefix[] = "heddle ";
bool device_has_trait(omp_device_kind_arch_isa trait, const std::string &name);
// -1 if it depends on the function.
int host_has_trait(omp_device_kind_arch_isa trait, const std::string &name);
std::vector<tree> selectors_of_variants(tree base);
// Sees each expression before it is gimplified. From GCC 15 on, selectors.cc has it.
void prepare_selectors(tree expr);
void watch_variants();
Json export_variants(gcall *call);
void keep_device_callees(const std::set<Id> &uses);

// selectors.cc
void answer_selectors(function *fun);

// static_members.cc
void allow_static_members();

// initializers.cc
void mark_initializers(tree function_decl);
bool is_initializer(gbind *bind);

// table.cc
enum EntryKind {
  REGION_ENTRY = 1,
  VARIABLE_ENTRY = 2,
  SITE_ENTRY = 3,
  SYMBOL_ENTRY = 4,
  UNIT_ENTRY = 5,
  ALLOCATABLE_ENTRY = 6,
  TYPE_ENTRY = 7
};
struct Entry {
  EntryKind kind;
  tree decl;
  std::string text;
};
tree define_static(const char *prefix, tree type, tree initial);
void emit_table(const char *section, const std::vector<Entry> &entries);
void emit_record(const Json &index, const Json &code);
uint64_t checksum(const std::string &bytes);

// constants.cc
void admit_to_routine(tree expr);
void declare_common_blocks();

// fortran.cc
// Mends a function as gfortran has translated it, before anything else sees it.
void prepare_fortran(tree function);

// link_check.cc
void emit_link_check();

// The data environment, whose files share data.h.
// Sees each expression before it is gimplified. Returns whether it has dealt with it.
bool gimplify_data(tree *statement, gimple_seq *before);
void take_over_implicit_maps();
bool is_compute_construct(tree statement);
bool is_frame(tree it);
void drop_frame(gomp_target *region);
// Whether the scope only fills a directive's description.
bool is_description(gbind *bind);
void explain_slot(Slot &slot);
std::vector<std::string> take_item_names(gomp_target *directive);
void declare_equivalences();
// Adds an entry for each of the listed variables that is allocatable.
void list_allocatables(std::vector<Entry> &entries);
// Adds an entry for each extended type of this file that has allocatable components.
void list_extended_types(std::vector<Entry> &entries);

// unit.cc
bool is_device_variable(tree decl);
void finish_unit();
void restore_offload_flag();

} // namespace heddle
