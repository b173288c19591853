// <ctype.h> in the C locale, both as functions and as the tables that glibc's macros read.
#include "heddle.h"

#define WITHIN(c, first, last) ((c) >= (first) && (c) <= (last))
#define UPPER(c) WITHIN(c, 'A', 'Z')
#define LOWER(c) WITHIN(c, 'a', 'z')
#define DIGIT(c) WITHIN(c, '0', '9')
#define ALPHA(c) (UPPER(c) || LOWER(c))
#define ALNUM(c) (ALPHA(c) || DIGIT(c))
#define XDIGIT(c) (DIGIT(c) || WITHIN((c) | 32, 'a', 'f'))
#define SPACE(c) ((c) == ' ' || WITHIN(c, '\t', '\r'))
#define BLANK(c) ((c) == ' ' || (c) == '\t')
#define PRINT(c) WITHIN(c, ' ', '~')
#define GRAPH(c) WITHIN(c, '!', '~')
#define PUNCT(c) (GRAPH(c) && !ALNUM(c))
#define CNTRL(c) (WITHIN(c, 0, 31) || (c) == 127)
#define TO_UPPER(c) (LOWER(c) ? (c)-32 : (c))
#define TO_LOWER(c) (UPPER(c) ? (c) + 32 : (c))

int isupper(int c) { return UPPER(c); }
int islower(int c) { return LOWER(c); }
int isdigit(int c) { return DIGIT(c); }
int isalpha(int c) { return ALPHA(c); }
int isalnum(int c) { return ALNUM(c); }
int isxdigit(int c) { return XDIGIT(c); }
int isspace(int c) { return SPACE(c); }
int isblank(int c) { return BLANK(c); }
int isprint(int c) { return PRINT(c); }
int isgraph(int c) { return GRAPH(c); }
int ispunct(int c) { return PUNCT(c); }
int iscntrl(int c) { return CNTRL(c); }
int toupper(int c) { return TO_UPPER(c); }
int tolower(int c) { return TO_LOWER(c); }

// The bits are glibc's, for a little-endian host.
#define CLASSES(c)                                                                                                     \
  (BLANK(c) | CNTRL(c) << 1 | PUNCT(c) << 2 | ALNUM(c) << 3 | UPPER(c) << 8 | LOWER(c) << 9 | ALPHA(c) << 10 |         \
   DIGIT(c) << 11 | XDIGIT(c) << 12 | SPACE(c) << 13 | PRINT(c) << 14 | GRAPH(c) << 15)

#define FOUR(f, c) f(c), f(c + 1), f(c + 2), f(c + 3)
#define SIXTEEN(f, c) FOUR(f, c), FOUR(f, c + 4), FOUR(f, c + 8), FOUR(f, c + 12)
#define SIXTY_FOUR(f, c) SIXTEEN(f, c), SIXTEEN(f, c + 16), SIXTEEN(f, c + 32), SIXTEEN(f, c + 48)
#define HALF(f, c) SIXTY_FOUR(f, c), SIXTY_FOUR(f, c + 64)

// A table takes any signed or unsigned character.
#define TABLE(name, type, f)                                                                                           \
  const type *const *name(void) {                                                                                      \
    static const type table[] = {HALF(f, -128), HALF(f, 0), HALF(f, 128)}, *const middle = table + 128;                \
    return &middle;                                                                                                    \
  }

TABLE(__ctype_b_loc, u16, CLASSES)
TABLE(__ctype_toupper_loc, int, TO_UPPER)
TABLE(__ctype_tolower_loc, int, TO_LOWER)
