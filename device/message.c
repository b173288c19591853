// The device's side of the ring that carries messages to the host.
#include "message.h"

VISIBLE struct channel __heddle_channel_v1;

static void await_turn(volatile struct cell *cell, u64 turn) {
  while (cell->turn != turn) __heddle_yield();
  __heddle_fence_system();
}

static void pass_turn(volatile struct cell *cell, u64 turn) {
  __heddle_fence_system();
  cell->turn = turn;
}

NOINLINE static void send_cell(struct message *message, enum cell_role role) {
  volatile struct ring *ring = __heddle_channel_v1.ring;
  struct tickets *tickets = __heddle_channel_v1.tickets;
  u64 ticket = __atomic_fetch_add(&tickets->taken, 1, __ATOMIC_RELAXED);
  // Those far back in the queue wait on device memory, and leave the bus to the others.
  while (ticket >= __atomic_load_n(&tickets->sent, __ATOMIC_RELAXED) + RING_CELLS) __heddle_yield();
  volatile struct cell *cell = &ring->cells[ticket % RING_CELLS];
  u64 lap = ticket / RING_CELLS * PHASES;
  await_turn(cell, lap + PHASE_FREE);

  if (!message->has_id) message->id = ticket;
  message->has_id = true;
  cell->message = message->id;
  cell->length = message->used;
  cell->role = role;
  for (int i = 0; i < message->used; i++) cell->words[i] = message->words[i];
  message->used = 0;
  pass_turn(cell, lap + PHASE_SENT);
  __atomic_fetch_add(&tickets->sent, 1, __ATOMIC_RELAXED);
  __heddle_fence_system();
  ring->written = 1;

  if (role == CELL_QUESTION || role == CELL_MORE) {
    await_turn(cell, lap + PHASE_ANSWERED);
    for (int i = 0; i < CELL_WORDS; i++) message->words[i] = cell->words[i];
    pass_turn(cell, lap + PHASES);
  }
}

void __heddle_open(struct message *message, enum message_kind kind) {
  message->has_id = false;
  message->used = 1;
  message->words[0] = kind;
}

NOINLINE void __heddle_put(struct message *message, u64 word) {
  if (message->used == CELL_WORDS) send_cell(message, CELL_PART);
  message->words[message->used++] = word;
}

NOINLINE void __heddle_put_text(struct message *message, const void *text, size_t length) {
  __heddle_put(message, length);
  u64 word = 0;
  for (size_t i = 0; i < length; i++) {
    word |= (u64)((const u8 *)text)[i] << i % 8 * 8;
    if (i % 8 == 7 || i + 1 == length) {
      __heddle_put(message, word);
      word = 0;
    }
  }
}

NOINLINE void __heddle_put_string(struct message *message, const char *string) {
  __heddle_put_text(message, string, string ? strlen(string) : 0);
}

void __heddle_send(struct message *message) { send_cell(message, CELL_LAST); }

void __heddle_send_and_trap(struct message *message) {
  __heddle_send(message);
  __heddle_fence_system();
  __heddle_trap();
}

void __heddle_ask(struct message *message) { send_cell(message, CELL_QUESTION); }

NOINLINE u64 __heddle_take(struct message *message) {
  if (message->used == CELL_WORDS) {
    message->used = 0;
    send_cell(message, CELL_MORE);
  }
  return message->words[message->used++];
}

NOINLINE size_t __heddle_take_text(struct message *message, char *text, size_t room) {
  size_t length = __heddle_take(message);
  u64 word = 0;
  for (size_t i = 0; i < length; i++, word >>= 8) {
    if (i % 8 == 0) word = __heddle_take(message);
    if (i < room) text[i] = word;
  }
  return length;
}
