// The ways in which C code and the compiler's own checks end a program.
#include "message.h"

NOINLINE void __heddle_fault(const char *text) {
  struct message message;
  __heddle_open(&message, MESSAGE_FAULT);
  __heddle_put_string(&message, text);
  __heddle_send_and_trap(&message);
}

NOINLINE NORETURN void __heddle_stack_overflow(const char *where, long stack_bytes) {
  struct message message;
  __heddle_open(&message, MESSAGE_STACK_OVERFLOW);
  __heddle_put(&message, stack_bytes);
  __heddle_put_string(&message, where);
  __heddle_send_and_trap(&message);
}

NOINLINE NORETURN void abort(void) {
  struct message message;
  __heddle_open(&message, MESSAGE_ABORT);
  __heddle_send_and_trap(&message);
}
ALIAS(_gfortran_abort, abort) NORETURN;

NOINLINE NORETURN void exit(int status) {
  struct message message;
  __heddle_open(&message, MESSAGE_EXIT);
  __heddle_put(&message, status);
  __heddle_send_and_trap(&message);
}
ALIAS(_exit, exit) NORETURN;
ALIAS(_Exit, exit) NORETURN;

NOINLINE NORETURN void __assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
  struct message message;
  __heddle_open(&message, MESSAGE_ASSERTION);
  __heddle_put(&message, line);
  __heddle_put_string(&message, file);
  __heddle_put_string(&message, function);
  __heddle_put_string(&message, condition);
  __heddle_send_and_trap(&message);
}

static void open_error_directive(struct message *message, enum message_kind kind, const char *text, size_t length) {
  __heddle_open(message, kind);
  if (text && length != (size_t)-1)
    __heddle_put_text(message, text, length);
  else
    __heddle_put_string(message, text ? text : "an error directive was reached");
}

NOINLINE void GOMP_warning(const char *text, size_t length) {
  struct message message;
  open_error_directive(&message, MESSAGE_WARNING, text, length);
  __heddle_send(&message);
}

NOINLINE NORETURN void GOMP_error(const char *text, size_t length) {
  struct message message;
  open_error_directive(&message, MESSAGE_FAULT, text, length);
  __heddle_send_and_trap(&message);
}
