// Messages to the host. They may be of any length, and those of different threads never mix.
#pragma once
#include "protocol.h"
#include <stdarg.h>

struct message {
  u32 id;
  bool has_id;
  // Words written, or words of the reply read.
  u16 used;
  u64 words[CELL_WORDS];
};

void __heddle_open(struct message *message, enum message_kind kind);
void __heddle_put(struct message *message, u64 word);
void __heddle_put_text(struct message *message, const void *text, size_t length);
void __heddle_put_string(struct message *message, const char *string);
void __heddle_put_format(struct message *message, const char *format, va_list arguments);

// One of these three ends a message.
void __heddle_send(struct message *message);
NORETURN void __heddle_send_and_trap(struct message *message);
// Waits for the reply, all of which the caller must take.
void __heddle_ask(struct message *message);

u64 __heddle_take(struct message *message);
// Keeps at most `room` bytes of a text, and returns its whole length.
size_t __heddle_take_text(struct message *message, char *text, size_t room);
