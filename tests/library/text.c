// The string functions and the printf family give the host's text, in order, and whole when many threads print.
#define _GNU_SOURCE
#include <assert.h>
#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SIGN(n) ((n) < 0 ? -1 : (n) > 0)

#pragma omp declare target
static void use_strings(const char *word, int three) {
  char a[40], b[40];
  memset(a, '.', sizeof a - 1);
  a[sizeof a - 1] = 0;
  memcpy(a + 1, word, three + 4);
  memmove(a + three, a, 2 * three);
  memmove(a + 20, a + 20 + three, three);
  puts(a);
  strncat(strcat(strcpy(b, word), word + three), word, three);
  printf("%s %zu %zu\n", b, strlen(b), strnlen(b, three));
  strncpy(a, word + 8, three + 5);
  printf("%s %d %c %td\n", a, a[7], a[8], stpcpy(b, word) - b);
  printf("%d %d %d %d\n", SIGN(strcmp(word, word + three)), SIGN(strncmp(word + 1, word + 4, three)),
         SIGN(memcmp(word, "mis\xff", three + 1)), SIGN(strcmp(b, word)));
  printf("%s %s %s %s %s\n", strchr(word, 's'), strrchr(word, 's'), strstr(word, "ssip"), strpbrk(word, "pq"),
         (char *)memchr(word, 'i', three));
  printf("%d %d %zu %zu\n", !strchr(word, 'z'), !strstr(word, "ppp"), strspn(word, "ims"), strcspn(word, "ps"));
  char *copy = strndup(word, three);
  puts(copy);
  free(copy);
}

static int compare_characters(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

static void use_utilities(const char *word, int three) {
  unsigned digest = 0;
  for (int c = -1; c < 256; c++) {
    int classes[] = {isalnum(c), isalpha(c), isblank(c), iscntrl(c), isdigit(c),  isgraph(c),  islower(c),
                     isprint(c), ispunct(c), isspace(c), isupper(c), isxdigit(c), (ispunct)(c)};
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) digest = digest * 31 + !classes[i];
    digest += toupper(c) * three + tolower(c);
  }
  char sorted[20], numbers[] = "-12,0x1fz,,017, +9,99999999999999999999,-9223372036854775809,0x,-x", *rest, *end;
  qsort(strcpy(sorted, word), strlen(word), 1, compare_characters);
  printf("%u %s %s %d\n", digest, sorted, (char *)bsearch(word, sorted, strlen(word), 1, compare_characters),
         SIGN(strcasecmp(word, "MISSISSIPPI")));
  for (char *token = strtok_r(numbers, ",", &rest); token; token = strtok_r(NULL, ",", &rest)) {
    long value = strtol(token, &end, 0);
    printf("%ld [%s] %lu %ld\n", value, end, strtoul(token, NULL, 16), atol(token));
  }
}

static void use_formats(const char *word, int three) {
  printf("%d %5i %-5u| %#o %#x %hhd %hu %ld %llx %c %% %p\n", -three, three, three, 8 * three, -three, 100 * three,
         -three, -(1L << 40) * three, -1ULL / three, 'a' + three, (void *)0x1234);
  printf("%f %.0f %+12.3e %g %a %G %.17g\n", 1.0 / three, 2.5, 1e300 / three, 1e-5f, 0.5 * three, INFINITY, 0.1);
  printf("[%*d] [%-*.*f] [%.*s] [%15s]\n", three, 7, 4 * three, three, M_PI, three, word, word);
  printf("%d\n", printf("%0300d", three));
  char buffer[400];
  int length = snprintf(buffer, three + 2, "%s%d", word, three);
  printf("%d %s\n", length, buffer);
  length = sprintf(buffer, "%350s|", word);
  printf("%d %s\n", length, buffer);
  putchar('0' + three);
  printf("\n");
}
#pragma omp end declare target

static FILE *captured;

static void begin_capture(void) {
  captured = tmpfile();
  assert(captured && dup2(fileno(captured), STDOUT_FILENO) >= 0);
}

static char *end_capture(void) {
  char *text = NULL;
  size_t room;
  fflush(stdout);
  rewind(captured);
  assert(getdelim(&text, &room, 0, captured) > 0);
  return text;
}

static char *transcript(int on_device, int three) {
  char word[] = "mississippi";
  begin_capture();
  printf("before ");
#pragma omp target if (on_device)
  {
    use_strings(word, three);
    use_utilities(word, three);
    use_formats(word, three);
  }
  printf("after\n");
  return end_capture();
}

// Each line takes several cells of the ring, and all of them more than one lap.
static void print_from_many_threads(void) {
  enum { LINES = 3000, WIDTH = 200 };
  static char filler[WIDTH + 1], seen[LINES];
  memset(filler, '-', WIDTH);
  begin_capture();
#pragma omp target teams distribute parallel for map(to : filler)
  for (int i = 0; i < LINES; i++) printf("%d%s>%d\n", i, filler, i);
  int lines = 0;
  for (char *line = strtok(end_capture(), "\n"); line; line = strtok(NULL, "\n"), lines++) {
    char want[2 * WIDTH];
    int i = atoi(line);
    sprintf(want, "%d%s>%d", i, filler, i);
    assert(!strcmp(line, want) && !seen[i]++);
  }
  assert(lines == LINES);
}

int main(int argc, char **argv) {
  char *host = transcript(0, argc + 2), *device = transcript(1, argc + 2);
  if (strcmp(host, device)) {
    fprintf(stderr, "The host prints:\n%s\nThe device prints:\n%s", host, device);
    return 1;
  }
  print_from_many_threads();
  return 0;
}
