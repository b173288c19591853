// C's output functions, and the forms that _FORTIFY_SOURCE puts in their place.
#include "message.h"

#define OUTPUT ((void *)STREAM_OUTPUT)

void *stdout = OUTPUT;
void *stderr = (void *)STREAM_ERROR;

static void open_print(struct message *message, void *stream, const char *format, va_list arguments) {
  __heddle_open(message, MESSAGE_PRINT);
  __heddle_put(message, (uintptr_t)stream);
  __heddle_put_format(message, format, arguments);
}

// Only the host can count the characters. Where a program ignores the count, the import calls a `void` form, which
// does not wait for it.
NOINLINE void __heddle_void_vfprintf(void *stream, const char *format, va_list arguments) {
  struct message message;
  open_print(&message, stream, format, arguments);
  __heddle_send(&message);
}

NOINLINE int vfprintf(void *stream, const char *format, va_list arguments) {
  struct message message;
  open_print(&message, stream, format, arguments);
  __heddle_ask(&message);
  return __heddle_take(&message);
}

NOINLINE int vsnprintf(char *text, size_t room, const char *format, va_list arguments) {
  struct message message;
  open_print(&message, (void *)STREAM_NONE, format, arguments);
  __heddle_ask(&message);
  size_t length = __heddle_take_text(&message, text, room);
  if (room) text[length < room ? length : room - 1] = 0;
  return length;
}

void __heddle_void_vprintf(const char *format, va_list arguments) { __heddle_void_vfprintf(OUTPUT, format, arguments); }

int vprintf(const char *format, va_list arguments) { return vfprintf(OUTPUT, format, arguments); }

int vsprintf(char *text, const char *format, va_list arguments) { return vsnprintf(text, -1, format, arguments); }

// The body of a function that passes on what follows its `format`.
#define FORWARD(statement)                                                                                             \
  {                                                                                                                    \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    statement;                                                                                                         \
  }

// clang-format off
void __heddle_void_printf(const char *format, ...) FORWARD(__heddle_void_vprintf(format, arguments))
void __heddle_void_fprintf(void *to, const char *format, ...) FORWARD(__heddle_void_vfprintf(to, format, arguments))
int printf(const char *format, ...) FORWARD(return vprintf(format, arguments))
int fprintf(void *to, const char *format, ...) FORWARD(return vfprintf(to, format, arguments))
int sprintf(char *text, const char *format, ...) FORWARD(return vsprintf(text, format, arguments))
int snprintf(char *text, size_t room, const char *format, ...) FORWARD(return vsnprintf(text, room, format, arguments))

void __heddle_void___printf_chk(int level UNUSED, const char *format, ...)
    FORWARD(__heddle_void_vprintf(format, arguments))
void __heddle_void___fprintf_chk(void *to, int level UNUSED, const char *format, ...)
    FORWARD(__heddle_void_vfprintf(to, format, arguments))
int __printf_chk(int level UNUSED, const char *format, ...) FORWARD(return vprintf(format, arguments))
int __fprintf_chk(void *to, int level UNUSED, const char *format, ...) FORWARD(return vfprintf(to, format, arguments))
int __sprintf_chk(char *text, int level UNUSED, size_t size, const char *format, ...)
    FORWARD(return vsnprintf(text, size, format, arguments))
int __snprintf_chk(char *text, size_t room, int level UNUSED, size_t size UNUSED, const char *format, ...)
    FORWARD(return vsnprintf(text, room, format, arguments))
    // clang-format on

    int puts(const char *text) {
  __heddle_void_printf("%s\n", text);
  return 1;
}

int fputs(const char *text, void *stream) {
  __heddle_void_fprintf(stream, "%s", text);
  return 1;
}

int fputc(int character, void *stream) {
  __heddle_void_fprintf(stream, "%c", character);
  return (u8)character;
}
ALIAS(putc, fputc);

int putchar(int character) { return fputc(character, OUTPUT); }

size_t fwrite(const void *items, size_t size, size_t count, void *stream) {
  const char *end = (const char *)items + size * count;
  for (const char *at = items; at < end;) {
    int length = strnlen(at, end - at < 1 << 30 ? end - at : 1 << 30);
    if (length)
      __heddle_void_fprintf(stream, "%.*s", length, at);
    else
      fputc(0, stream);
    at += length ? length : 1;
  }
  return size ? count : 0;
}

// The host flushes whatever the device prints.
int fflush(void *stream UNUSED) { return 0; }
