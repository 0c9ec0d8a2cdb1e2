#include "core/memory.h"
#include "core/error.h"
#include "core/tile.h"
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

EsslaStatus essla_allocate(size_t bytes, void *pointer)
{
  const bool large = bytes >= HUGE_PAGE;
  void      *memory;
  if (posix_memalign(&memory, large ? HUGE_PAGE : PANEL_ALIGNMENT, LARGER(bytes, 1)))
    return FAILURE(ESSLA_ERROR_MEMORY, "out of host memory: could not allocate %zu bytes", bytes);
  if (large) (void)madvise(memory, bytes, MADV_HUGEPAGE); /* only advice: small pages work too */
  memcpy(pointer, &memory, sizeof memory);
  return ESSLA_OK;
}

void essla_discard(void *begin, size_t bytes)
{
  const size_t skipped = -(uintptr_t)begin % HUGE_PAGE;
  if (bytes >= skipped + HUGE_PAGE) (void)madvise((char *)begin + skipped, (bytes - skipped) / HUGE_PAGE * HUGE_PAGE, MADV_DONTNEED);
}
