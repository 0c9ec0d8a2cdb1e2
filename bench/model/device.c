/* Memory on the device under test, through the core's own backend. */
#include "device.h"
#include "core/backend.h"
#include "core/solve/vectors.h"

static const Backend  *backend;
static const Execution run;

void use_device(EsslaDevice device)
{
  must(essla_find_backend(device, &backend));
}

void *to_device(const void *from, size_t bytes)
{
  void *memory;
  must(backend->allocate(bytes, &memory));
  must(from ? backend->copy(&run, memory, from, bytes) : backend->vectors->zero(&run, memory, bytes));
  return memory;
}

void copy_bytes(void *to, const void *from, size_t bytes)
{
  must(backend->copy(&run, to, from, bytes));
}

void release(void *memory)
{
  backend->release(memory);
}

void wait_for_device(void)
{
  must(wait_for_backend(backend, &run));
}
