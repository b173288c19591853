// Sorting, searching and the reading of integers.
#include "heddle.h"

int isdigit(int c), isalpha(int c), isxdigit(int c), isspace(int c), tolower(int c);

typedef int comparison(const void *a, const void *b);

void *bsearch(const void *key, const void *items, size_t count, size_t size, comparison *compare) {
  for (size_t low = 0, high = count; low < high;) {
    size_t middle = low + (high - low) / 2;
    char *item = (char *)items + middle * size;
    int order = compare(key, item);
    if (order == 0) return item;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}

static void swap(char *a, char *b, size_t size) {
  for (size_t i = 0; i < size; i++) {
    char saved = a[i];
    a[i] = b[i];
    b[i] = saved;
  }
}

static void sift_down(char *heap, size_t parent, size_t count, size_t size, comparison *compare) {
  for (size_t child; (child = 2 * parent + 1) < count; parent = child) {
    if (child + 1 < count && compare(heap + child * size, heap + (child + 1) * size) < 0) child++;
    if (compare(heap + parent * size, heap + child * size) >= 0) return;
    swap(heap + parent * size, heap + child * size, size);
  }
}

// Heapsort needs neither recursion nor memory.
void qsort(void *items, size_t count, size_t size, comparison *compare) {
  for (size_t parent = count / 2; parent--;) sift_down(items, parent, count, size, compare);
  for (; count > 1; count--) {
    swap(items, (char *)items + (count - 1) * size, size);
    sift_down(items, 0, count - 1, size, compare);
  }
}

struct number {
  u64 magnitude;
  bool is_negative, is_too_large;
};

static int digit_value(int c) { return isdigit(c) ? c - '0' : isalpha(c) ? tolower(c) - 'a' + 10 : __INT_MAX__; }

NOINLINE static struct number read_number(const char *text, char **end, int base, bool knows_binary) {
  const char *at = text;
  while (isspace(*at)) at++;
  struct number number = {.is_negative = *at == '-'};
  at += *at == '-' || *at == '+';
  if ((base == 0 || base == 16) && at[0] == '0' && tolower(at[1]) == 'x' && isxdigit(at[2])) {
    at += 2;
    base = 16;
  } else if (knows_binary && (base == 0 || base == 2) && at[0] == '0' && tolower(at[1]) == 'b' &&
             digit_value(at[2]) < 2) {
    at += 2;
    base = 2;
  } else if (base == 0) {
    base = *at == '0' ? 8 : 10;
  }
  for (int digit; (digit = digit_value(*at)) < base; text = ++at) {
    number.is_too_large |= number.magnitude > ((u64)-1 - digit) / base;
    number.magnitude = number.magnitude * base + digit;
  }
  if (end) *end = (char *)text;
  return number;
}

static u64 as_unsigned(struct number number) {
  return number.is_too_large ? (u64)-1 : number.is_negative ? -number.magnitude : number.magnitude;
}

static long as_signed(struct number number) {
  u64 largest = (u64)__LONG_MAX__ + number.is_negative;
  u64 magnitude = number.is_too_large || number.magnitude > largest ? largest : number.magnitude;
  return number.is_negative ? -magnitude : magnitude;
}

// Since 2.38, glibc's headers name C23's forms, which accept the prefix 0b.
#define READERS(type, name, convert)                                                                                   \
  type name(const char *text, char **end, int base) { return convert(read_number(text, end, base, false)); }           \
  type __isoc23_##name(const char *text, char **end, int base) { return convert(read_number(text, end, base, true)); } \
  ALIAS(name##l, name);                                                                                                \
  ALIAS(__isoc23_##name##l, __isoc23_##name)

READERS(u64, strtoul, as_unsigned);
READERS(long, strtol, as_signed);

long atol(const char *text) { return strtol(text, NULL, 10); }
ALIAS(atoll, atol);

int atoi(const char *text) { return atol(text); }
