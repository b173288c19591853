// Sends a printf format and its arguments to the host, whose C library makes the text.
#include "message.h"

struct conversion {
  int stars[2];
  int star_count;
  // Negative if there is none.
  int precision;
  bool is_long;
  char letter;
};

static bool is_one_of(char c, const char *set) {
  while (*set && *set != c) set++;
  return *set;
}

static int read_number(const char **at, struct conversion *conversion, va_list *arguments) {
  if (**at == '*') {
    ++*at;
    return conversion->stars[conversion->star_count++] = va_arg(*arguments, int);
  }
  unsigned number = 0;
  while (**at >= '0' && **at <= '9') number = number * 10 + (*(*at)++ - '0');
  return number;
}

// `at` starts after the percent sign, and the result is after the letter.
static const char *read_conversion(const char *at, struct conversion *conversion, va_list *arguments) {
  while (is_one_of(*at, "-+ #0'")) at++;
  read_number(&at, conversion, arguments);
  if (*at == '.') {
    at++;
    conversion->precision = read_number(&at, conversion, arguments);
  }
  for (; is_one_of(*at, "hljzt"); at++) conversion->is_long = *at != 'h';
  conversion->letter = *at;
  return at + 1;
}

static enum argument classify(const struct conversion *conversion) {
  if (is_one_of(conversion->letter, "diouxXbBcp")) return ARGUMENT_INTEGER;
  if (is_one_of(conversion->letter, "fFeEgGaA")) return ARGUMENT_REAL;
  if (conversion->letter == 's' && !conversion->is_long) return ARGUMENT_TEXT;
  __heddle_fault("a printf format has a conversion that the device lacks, such as %n, %ls, %Lf or %1$d");
}

static void put_text_argument(struct message *message, const char *text, int precision) {
  if (!text) text = "(null)";
  __heddle_put_text(message, text, strnlen(text, precision < 0 ? (size_t)-1 : (size_t)precision));
}

static u64 bits_of(double real) {
  u64 bits;
  __builtin_memcpy(&bits, &real, sizeof bits);
  return bits;
}

NOINLINE void __heddle_put_format(struct message *message, const char *format, va_list original) {
  va_list arguments;
  va_copy(arguments, original);
  __heddle_put_string(message, format);
  for (const char *at = format; *at;) {
    if (*at++ != '%') continue;
    struct conversion conversion = {.precision = -1};
    at = read_conversion(at, &conversion, &arguments);
    if (conversion.letter == '%') continue;
    enum argument argument = classify(&conversion);
    __heddle_put(message, (u64)(at - format) << 32 | conversion.star_count << 8 | argument);
    for (int i = 0; i < conversion.star_count; i++) __heddle_put(message, conversion.stars[i]);
    if (argument == ARGUMENT_TEXT)
      put_text_argument(message, va_arg(arguments, const char *), conversion.precision);
    else if (argument == ARGUMENT_REAL)
      __heddle_put(message, bits_of(va_arg(arguments, double)));
    else if (conversion.letter == 'p')
      __heddle_put(message, (uintptr_t)va_arg(arguments, void *));
    else if (conversion.is_long)
      __heddle_put(message, va_arg(arguments, long));
    else
      __heddle_put(message, va_arg(arguments, int));
  }
  va_end(arguments);
}
