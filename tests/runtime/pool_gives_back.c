// Freed memory that the pool has kept makes way for an allocation that needs it.
#include <assert.h>
#include <openacc.h>

int main(void) {
  size_t available = acc_get_property(0, acc_device_nvidia, acc_property_free_memory);
  void *kept = acc_malloc(available / 5);
  assert(kept);
  acc_free(kept);
  assert(acc_malloc(available / 10 * 9));
  assert(!acc_malloc(available / 5));
}
