/* The calls of the `nvtx` module, which pass Fortran's strings on to the runtime. */

#include <stdio.h>

#define GLUE __attribute__((visibility("hidden")))

int heddle_nvtx_push(const char *text);
int heddle_nvtx_pop(void);

GLUE int heddle_nvtx_range_push_(const char *name, size_t length) {
  char text[256];
  while (length && name[length - 1] == ' ') length--;
  snprintf(text, sizeof text, "%.*s", (int)length, name);
  return heddle_nvtx_push(text);
}

GLUE int heddle_nvtx_range_pop_(void) { return heddle_nvtx_pop(); }

GLUE void heddle_nvtx_start_(const char *name, const int *colour __attribute__((unused)), size_t length) {
  heddle_nvtx_range_push_(name, length);
}

GLUE void heddle_nvtx_end_(void) { heddle_nvtx_pop(); }
