/* Host memory. Release it with free(). */
#pragma once
#include <essla.h>
#include <stdlib.h>

/* Aligned for any tile, and on huge pages if it is large. Nothing is touched, so each page goes to the thread that
   writes it first, and one that is never written costs nothing. `pointer` is the address of any pointer. */
EsslaStatus essla_allocate(size_t bytes, void *pointer);

/* Gives the whole pages of a range back to the system. They may be written again later. */
void essla_discard(void *begin, size_t bytes);
