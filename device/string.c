// <string.h> and <strings.h>
#include "heddle.h"

void *memcpy(void *to, const void *from, size_t bytes) {
  __builtin_memcpy(to, from, bytes);
  return to;
}

void *mempcpy(void *to, const void *from, size_t bytes) { return (char *)memcpy(to, from, bytes) + bytes; }

void *memmove(void *to, const void *from, size_t bytes) {
  __builtin_memmove(to, from, bytes);
  return to;
}

void *memset(void *to, int byte, size_t bytes) {
  __builtin_memset(to, byte, bytes);
  return to;
}

void bzero(void *to, size_t bytes) { memset(to, 0, bytes); }

int memcmp(const void *left, const void *right, size_t bytes) {
  const u8 *a = left, *b = right;
  for (size_t i = 0; i < bytes; i++)
    if (a[i] != b[i]) return a[i] - b[i];
  return 0;
}
ALIAS(bcmp, memcmp);

void *memchr(const void *memory, int byte, size_t bytes) {
  for (size_t i = 0; i < bytes; i++)
    if (((const u8 *)memory)[i] == (u8)byte) return (u8 *)memory + i;
  return NULL;
}

size_t strnlen(const char *text, size_t most) {
  size_t length = 0;
  while (length < most && text[length]) length++;
  return length;
}

size_t strlen(const char *text) { return strnlen(text, -1); }

int strncmp(const char *a, const char *b, size_t most) {
  for (size_t i = 0; i < most; i++)
    if (a[i] != b[i] || !a[i]) return (u8)a[i] - (u8)b[i];
  return 0;
}

int strcmp(const char *a, const char *b) { return strncmp(a, b, -1); }

int tolower(int c);

int strncasecmp(const char *a, const char *b, size_t most) {
  for (size_t i = 0; i < most; i++)
    if (tolower(a[i]) != tolower(b[i]) || !a[i]) return tolower((u8)a[i]) - tolower((u8)b[i]);
  return 0;
}

int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, -1); }

char *stpcpy(char *to, const char *from) {
  while ((*to = *from++)) to++;
  return to;
}

char *strcpy(char *to, const char *from) {
  stpcpy(to, from);
  return to;
}

char *strncpy(char *to, const char *from, size_t room) {
  size_t length = strnlen(from, room);
  memset(mempcpy(to, from, length), 0, room - length);
  return to;
}

char *strncat(char *to, const char *from, size_t most) {
  *(char *)mempcpy(to + strlen(to), from, strnlen(from, most)) = 0;
  return to;
}

char *strcat(char *to, const char *from) { return strncat(to, from, -1); }

char *strchr(const char *text, int character) {
  for (; *text != (char)character; text++)
    if (!*text) return NULL;
  return (char *)text;
}

char *strrchr(const char *text, int character) {
  for (size_t end = strlen(text) + 1; end; end--)
    if (text[end - 1] == (char)character) return (char *)text + end - 1;
  return NULL;
}

char *strstr(const char *text, const char *part) {
  for (size_t length = strlen(part); strncmp(text, part, length); text++)
    if (!*text) return NULL;
  return (char *)text;
}

size_t strspn(const char *text, const char *set) {
  size_t length = 0;
  while (text[length] && strchr(set, text[length])) length++;
  return length;
}

size_t strcspn(const char *text, const char *set) {
  size_t length = 0;
  while (!strchr(set, text[length])) length++;
  return length;
}

char *strpbrk(const char *text, const char *set) {
  text += strcspn(text, set);
  return *text ? (char *)text : NULL;
}

char *strtok_r(char *text, const char *separators, char **rest) {
  char *token = text ? text : *rest;
  token += strspn(token, separators);
  *rest = token + strcspn(token, separators);
  if (**rest) *(*rest)++ = 0;
  return *token ? token : NULL;
}

char *strndup(const char *text, size_t most) {
  size_t length = strnlen(text, most);
  char *copy = malloc(length + 1);
  if (copy) *(char *)mempcpy(copy, text, length) = 0;
  return copy;
}

char *strdup(const char *text) { return strndup(text, -1); }

// _FORTIFY_SOURCE calls these, with the size of the destination, or all ones if that is unknown.
static void check_room(size_t bytes, size_t room) {
  if (room != (size_t)-1 && bytes > room) __heddle_fault("buffer overflow detected");
}

#define CHECKED(type, name, from_type)                                                                                 \
  type __##name##_chk(type to, from_type from, size_t bytes, size_t room) {                                            \
    check_room(bytes, room);                                                                                           \
    return name(to, from, bytes);                                                                                      \
  }

CHECKED(void *, memcpy, const void *)
CHECKED(void *, memmove, const void *)
CHECKED(void *, memset, int)
CHECKED(char *, strncpy, const char *)

char *__strcpy_chk(char *to, const char *from, size_t room) {
  check_room(strlen(from) + 1, room);
  return strcpy(to, from);
}

char *__strncat_chk(char *to, const char *from, size_t most, size_t room) {
  check_room(strlen(to) + strnlen(from, most) + 1, room);
  return strncat(to, from, most);
}

char *__strcat_chk(char *to, const char *from, size_t room) { return __strncat_chk(to, from, -1, room); }
