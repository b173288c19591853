// Fortran's print and write. Each statement is one message, which the host replays into its libgfortran.
#include "fortran.h"
#include "message.h"

enum statement_flag {
  OUTCOME = 3,
  HAS_ERR = 1 << 2,
  HAS_IOSTAT = 1 << 5,
  HAS_IOMSG = 1 << 6,
  HAS_REC = 1 << 9,
  HAS_FORMAT = 1 << 12,
  HAS_ADVANCE = 1 << 13,
  HAS_INTERNAL_UNIT = 1 << 14,
  HAS_ID = 1 << 16,
  HAS_POS = 1 << 17,
  HAS_ASYNCHRONOUS = 1 << 18,
  HAS_DECIMAL = 1 << 20,
  HAS_DELIM = 1 << 21,
  HAS_ROUND = 1 << 23,
  HAS_SIGN = 1 << 24,
};

enum { WIDE_INTERNAL_UNIT = -2 };

struct text_first {
  char *text;
  size_t length;
};

struct length_first {
  size_t length;
  char *text;
};

// What gfortran fills in for a statement. It sets only the members that `flags` names.
struct statement {
  int flags;
  int unit;
  const char *file;
  int line;
  struct length_first iomsg;
  int *iostat;
  long rec;
  long *size;
  long *iolength;
  struct array *internal_array;
  struct text_first format;
  struct length_first advance;
  struct text_first internal_unit;
  struct length_first namelist;
  int *id;
  long pos;
  struct text_first asynchronous;
  struct length_first blank;
  struct text_first decimal;
  struct length_first delim;
  struct text_first pad;
  struct length_first round;
  struct text_first sign;
  // gfortran leaves 256 bytes here for the library.
  struct message message;
};

_Static_assert(sizeof(struct message) <= 256, "a message must fit in a statement");

#define PUT_SPECIFIER(flag, member)                                                                                    \
  (statement->flags & flag ? __heddle_put_text(message, statement->member.text, statement->member.length)              \
                           : __heddle_put(message, 0))

NOINLINE void _gfortran_st_write(struct statement *statement) {
  if (statement->flags & (HAS_ID | HAS_ASYNCHRONOUS))
    __heddle_fault("asynchronous output is not available on the device");
  if (statement->flags & HAS_INTERNAL_UNIT && (statement->internal_array || statement->unit == WIDE_INTERNAL_UNIT))
    __heddle_fault("an internal file on the device must be a scalar of the default character kind");
  struct message *message = &statement->message;
  __heddle_open(message, MESSAGE_FORTRAN_WRITE);
  __heddle_put(message, statement->flags);
  __heddle_put(message, statement->unit);
  __heddle_put(message, statement->line);
  __heddle_put(message, statement->flags & HAS_REC ? statement->rec : 0);
  __heddle_put(message, statement->flags & HAS_POS ? statement->pos : 0);
  __heddle_put_string(message, statement->file);
  PUT_SPECIFIER(HAS_FORMAT, format);
  PUT_SPECIFIER(HAS_ADVANCE, advance);
  PUT_SPECIFIER(HAS_DECIMAL, decimal);
  PUT_SPECIFIER(HAS_DELIM, delim);
  PUT_SPECIFIER(HAS_ROUND, round);
  PUT_SPECIFIER(HAS_SIGN, sign);
  PUT_SPECIFIER(HAS_INTERNAL_UNIT, internal_unit);
}

NOINLINE void _gfortran_st_write_done(struct statement *statement) {
  struct message *message = &statement->message;
  int flags = statement->flags;
  if (!(flags & (HAS_ERR | HAS_IOSTAT | HAS_INTERNAL_UNIT))) {
    __heddle_send(message);
    return;
  }
  __heddle_ask(message);
  int outcome = __heddle_take(message) & OUTCOME;
  int iostat = __heddle_take(message);
  statement->flags = (flags & ~OUTCOME) | outcome;
  if (flags & HAS_IOSTAT) *statement->iostat = iostat;
  struct length_first iomsg = outcome && flags & HAS_IOMSG ? statement->iomsg : (struct length_first){0};
  for (size_t i = __heddle_take_text(message, iomsg.text, iomsg.length); i < iomsg.length; i++) iomsg.text[i] = ' ';
  struct text_first file = flags & HAS_INTERNAL_UNIT ? statement->internal_unit : (struct text_first){0};
  __heddle_take_text(message, file.text, file.length);
  // The host has the error already.
  if (outcome && !(flags & (HAS_ERR | HAS_IOSTAT))) __heddle_trap();
}

NOINLINE static void put_item(struct statement *statement, enum type type, int kind, const void *item, size_t bytes) {
  __heddle_put(&statement->message, kind << 8 | type);
  __heddle_put_text(&statement->message, item, bytes);
}

static size_t real_bytes(int kind) { return kind == 10 ? 16 : kind; }

void _gfortran_transfer_integer_write(struct statement *statement, const void *item, int kind) {
  put_item(statement, TYPE_INTEGER, kind, item, kind);
}

void _gfortran_transfer_logical_write(struct statement *statement, const void *item, int kind) {
  put_item(statement, TYPE_LOGICAL, kind, item, kind);
}

void _gfortran_transfer_real_write(struct statement *statement, const void *item, int kind) {
  put_item(statement, TYPE_REAL, kind, item, real_bytes(kind));
}
ALIAS(_gfortran_transfer_real128_write, _gfortran_transfer_real_write);

void _gfortran_transfer_complex_write(struct statement *statement, const void *item, int kind) {
  put_item(statement, TYPE_COMPLEX, kind, item, 2 * real_bytes(kind));
}
ALIAS(_gfortran_transfer_complex128_write, _gfortran_transfer_complex_write);

void _gfortran_transfer_character_write(struct statement *statement, const void *item, size_t length) {
  put_item(statement, TYPE_CHARACTER, 1, item, length);
}

void _gfortran_transfer_character_wide_write(struct statement *statement, const void *item, size_t length, int kind) {
  put_item(statement, TYPE_CHARACTER, kind, item, length * kind);
}

NOINLINE void _gfortran_transfer_array_write(struct statement *statement, const struct array *array, int kind,
                                             size_t length) {
  size_t bytes = array->type == TYPE_CHARACTER ? length * kind : array->element_bytes;
  long size = _gfortran_size0(array);
  for (long n = 0; n < size; n++) put_item(statement, array->type, kind, __heddle_element(array, n), bytes);
}

// The host flushes whatever the device writes.
void _gfortran_st_flush(struct statement *statement) {
  if (statement->flags & HAS_IOSTAT) *statement->iostat = 0;
}

void _gfortran_flush_i4(const int *unit UNUSED) {}
