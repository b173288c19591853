// Finds this image's counterparts of the host's addresses of functions and type tables. bindings.rs in heddle-abi
// builds the directory.
#include "message.h"

VISIBLE struct directory {
  const struct slot { u64 key, value; } * slots;
  u64 mask;
} __heddle_directory_v1;

#define REVERSE_KEY (1ul << 63)
// Marks the host's address of a table that this image has no copy of.
#define UNKNOWN_TABLE (1ul << 63)

// As heddle-bind numbers functions.
enum { FIRST_NUMBER = 0x1000, NUMBER_STEP = 16 };

static u64 look_up(u64 key, u64 otherwise) {
  const struct slot *slots = __heddle_directory_v1.slots;
  for (u64 at = key * 0x9e3779b97f4a7c15 >> 32;; at++) {
    struct slot slot = slots[at & __heddle_directory_v1.mask];
    if (!slot.key) return otherwise;
    if (slot.key == key) return slot.value;
  }
}

NOINLINE NORETURN static void report(const char *place, u64 address, const char *name) {
  struct message message;
  __heddle_open(&message, MESSAGE_NO_DEVICE_CODE);
  __heddle_put(&message, address);
  __heddle_put_string(&message, place);
  __heddle_put_string(&message, name);
  __heddle_send_and_trap(&message);
}

u64 __heddle_function_number(u64 pointer) { return look_up(pointer, 0); }

NOINLINE NORETURN void __heddle_bad_call(const char *place, u64 pointer, u64 number, const char **names, u64 count) {
  u64 index = (number - FIRST_NUMBER) / NUMBER_STEP;
  report(place, pointer, index < count ? names[index] : "");
}

// The directory leads from a table's copy to itself too.
u64 __heddle_table_on_device(u64 table) { return table ? look_up(table, table | UNKNOWN_TABLE) : 0; }

u64 __heddle_table_on_host(u64 table) {
  return table & UNKNOWN_TABLE ? table & ~UNKNOWN_TABLE : look_up(table | REVERSE_KEY, table);
}

u64 __heddle_known_table(u64 table) {
  if (table & UNKNOWN_TABLE) report("", table & ~UNKNOWN_TABLE, "");
  return table;
}
