/* What the benchmarks of the core share: memory on the device under test, a clock, and giving up. */
#pragma once
#include <essla.h>

_Noreturn void give_up(const char *cause);
void           must(EsslaStatus status);
void          *checked(void *allocated);
double         seconds_now(void);

void  use_device(EsslaDevice device);
void *to_device(const void *from, size_t bytes); /* zeros for NULL */
void  copy_bytes(void *to, const void *from, size_t bytes);
void  release(void *memory);
void  wait_for_device(void);
