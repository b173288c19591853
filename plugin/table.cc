// Writes the two things that the plugin adds to an object: the host's table, as crates/abi/src/host_table.rs defines
// it, and the record of exported code, as crates/gimple/src/record.rs does.

#include "heddle.h"

namespace heddle {

static const unsigned table_version = 1, record_version = 2;

tree define_static(const char *prefix, tree type, tree initial) {
  tree decl = build_decl(UNKNOWN_LOCATION, VAR_DECL, create_tmp_var_name(prefix), type);
  TREE_STATIC(decl) = TREE_ADDRESSABLE(decl) = TREE_USED(decl) = DECL_ARTIFICIAL(decl) = DECL_IGNORED_P(decl) = 1;
  SET_DECL_ASSEMBLER_NAME(decl, DECL_NAME(decl));
  TREE_STATIC(initial) = 1;
  DECL_INITIAL(decl) = initial;
  // The tables of all objects must follow each other without gaps.
  DECL_USER_ALIGN(decl) = 1;
  varpool_node::finalize_decl(decl);
  return decl;
}

void emit_table(const char *section, const std::vector<Entry> &entries) {
  if (entries.empty()) return;
  vec<constructor_elt, va_gc> *words = nullptr;
  auto add = [&](tree word) { CONSTRUCTOR_APPEND_ELT(words, NULL_TREE, fold_convert(ptr_type_node, word)); };
  for (const Entry &entry : entries) {
    if (entry.decl) TREE_ADDRESSABLE(entry.decl) = 1;
    add(size_int(table_version | (uint64_t)entry.kind << 32));
    add(entry.decl ? build_fold_addr_expr(entry.decl) : size_zero_node);
    add(entry.kind == VARIABLE_ENTRY ? DECL_SIZE_UNIT(entry.decl) : size_zero_node);
    add(build_string_literal(entry.text.size() + 1, entry.text.c_str()));
  }
  tree type = build_array_type_nelts(ptr_type_node, words->length());
  tree table = define_static(section, type, build_constructor(type, words));
  set_decl_section_name(table, section);
  DECL_PRESERVE_P(table) = 1;
  if (SUPPORTS_SHF_GNU_RETAIN) DECL_ATTRIBUTES(table) = tree_cons(get_identifier("retain"), NULL_TREE, NULL_TREE);
  varpool_node *node = varpool_node::get(table);
  node->force_output = true;
  if (!node->analyzed) node->analyze();
}

// FNV-1a
uint64_t checksum(const std::string &bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  return hash;
}

template <typename Integer> static std::string little_endian(Integer value) {
  std::string bytes;
  for (size_t n = 0; n < sizeof value; n++) bytes += char(value >> 8 * n);
  return bytes;
}

// As top-level assembly, which survives link-time optimization.
static void emit_section(const std::string &bytes) {
  std::string text =
      std::string(".pushsection .heddle.gimple,\"") + (SUPPORTS_SHF_GNU_RETAIN ? "R" : "") + "\",%progbits";
  for (size_t n = 0; n < bytes.size(); n++) {
    if (n % 4096 == 0) text += n ? "\"\n.ascii \"" : "\n.ascii \"";
    char escape[8];
    if (ISPRINT(bytes[n]) && bytes[n] != '"' && bytes[n] != '\\')
      text += bytes[n];
    else if (bytes[n] == '"')
      text += "\\\"";
    else
      text.append(escape, snprintf(escape, sizeof escape, "\\%03o", (unsigned char)bytes[n]));
  }
  text += "\"\n.popsection";
  symtab->finalize_toplevel_asm(build_string(text.size() + 1, text.c_str()));
}

void emit_record(const Json &index, const Json &code) {
  std::string record = "HEDDLGMP" + little_endian<uint32_t>(record_version);
  for (const Json &part : {index, code})
    record += little_endian<uint64_t>(part.size()) + little_endian(checksum(part)) + part;
  if (!unit.output) return emit_section(record);
  FILE *file = fopen(unit.output, "wb");
  if (!file || fwrite(record.data(), 1, record.size(), file) != record.size() || fclose(file))
    fatal_error(UNKNOWN_LOCATION, "cannot write %qs: %m", unit.output);
  exit(SUCCESS_EXIT_CODE);
}

} // namespace heddle
