/* Memory on the device under test, through the core's own backend. */
#include "core/matrix.h"
#include "core/solve/vectors.h"

/* model.h declares these, but has a Csr of its own. */
_Noreturn void give_up(const char *cause);

static const Backend  *backend;
static const Execution run;

static void insist(EsslaStatus status)
{
  if (status != ESSLA_OK) give_up(essla_last_error());
}

void use_device(EsslaDevice device)
{
  insist(essla_find_backend(device, &backend));
}

void *to_device(const void *host, size_t bytes)
{
  void *memory;
  insist(backend->allocate(bytes, &memory));
  insist(host ? backend->copy(&run, memory, host, bytes) : backend->vectors->zero(&run, memory, bytes));
  return memory;
}

void release(void *memory)
{
  backend->release(memory);
}

void wait_for_device(void)
{
  insist(backend->copy(&run, NULL, NULL, 0));
}
