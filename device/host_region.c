// Reverse offloading: has the host run a region. The region's data travel in the messages, because the host cannot
// reach a thread's or a team's own memory.
#include "message.h"

// One for each slot of the region. host_region.rs in heddle-import fills in the first three fields.
struct item {
  char *address;
  u64 size, kind, bytes_to_send;
};

static void open_with_items(struct message *message, enum message_kind kind, const struct item *items, u64 count) {
  __heddle_open(message, kind);
  __heddle_put(message, count);
  for (u64 n = 0; n < count; n++) {
    __heddle_put(message, (u64)items[n].address);
    __heddle_put(message, items[n].size);
    __heddle_put(message, items[n].kind);
  }
}

// The host reports its own failure.
static void ask(struct message *message) {
  __heddle_ask(message);
  if (!__heddle_take(message)) __heddle_trap();
}

NOINLINE void __heddle_run_on_host(const char *region, struct item *items, u64 count) {
  struct message message;
  open_with_items(&message, MESSAGE_PLAN_HOST_REGION, items, count);
  ask(&message);
  for (u64 n = 0; n < count; n++) items[n].bytes_to_send = __heddle_take(&message);

  open_with_items(&message, MESSAGE_RUN_HOST_REGION, items, count);
  __heddle_put_string(&message, region);
  for (u64 n = 0; n < count; n++) __heddle_put_text(&message, items[n].address, items[n].bytes_to_send);
  ask(&message);
  for (u64 n = 0; n < count; n++) __heddle_take_text(&message, items[n].address, items[n].size);
}
