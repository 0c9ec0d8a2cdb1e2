/* An EsslaSpamm's life and settings. */
#include "core/matrix.h"
#include "core/memory.h"
#include "core/spamm/spamm.h"

/* With room to spare, since a chain's products differ a little in size. */
EsslaStatus essla_grow(const Workshop *shop, Reserve *reserve, size_t bytes, void *pointer)
{
  if (bytes > reserve->bytes || !reserve->memory) {
    const size_t room = reserve->memory ? bytes + bytes / 8 : bytes;
    shop->backend->release(reserve->memory);
    *reserve = (Reserve){0};
    TRY(shop->backend->allocate(room, &reserve->memory));
    reserve->bytes = room;
  }
  memcpy(pointer, &reserve->memory, sizeof reserve->memory);
  return ESSLA_OK;
}

EsslaStatus essla_spamm_create(EsslaDevice device, EsslaScalarType scalar, EsslaSpamm **spamm)
{
  const Backend *backend;
  REQUIRE_POINTER(spamm);
  *spamm = NULL;
  REQUIRE_ENUM(scalar, ESSLA_SCALAR_BFLOAT16);
  TRY(essla_find_backend(device, &backend));
  TRY(essla_check_scalar(backend, scalar));
  TRY(essla_allocate(sizeof **spamm, spamm));
  **spamm = (EsslaSpamm){.shop = {.backend = backend, .scalar = scalar}, .plan = {.scalar = scalar}};
  return ESSLA_OK;
}

void essla_spamm_destroy(EsslaSpamm *spamm)
{
  if (!spamm) return;
  const Reserve reserves[] = {spamm->shop.scratch, spamm->offsets, spamm->pairs,    spamm->first_pair, spamm->ranked,
                              spamm->first_ranked, spamm->pruned,  spamm->products, spamm->origin};
  for (size_t k = 0; k < sizeof reserves / sizeof *reserves; k++) spamm->shop.backend->release(reserves[k].memory);
  essla_release_store(spamm, &spamm->left);
  essla_release_store(spamm, &spamm->right);
  essla_release_store(spamm, &spamm->result);
  if (spamm->shop.belongings) kernels_of(spamm)->release_belongings(spamm->shop.belongings);
  free(spamm);
}

EsslaStatus essla_spamm_set_tf32(EsslaSpamm *spamm, int use)
{
  REQUIRE_POINTER(spamm);
  if (use && (spamm->shop.scalar != ESSLA_SCALAR_FLOAT32 || spamm_device(spamm) != ESSLA_DEVICE_CUDA))
    return FAILURE(ESSLA_ERROR_UNSUPPORTED, "tf32 is for fp32 values on the GPU");
  spamm->shop.uses_tf32 = use;
  return ESSLA_OK;
}

EsslaStatus essla_spamm_get_tf32(const EsslaSpamm *spamm, int *use)
{
  REQUIRE_POINTER(spamm);
  REQUIRE_POINTER(use);
  *use = spamm->shop.uses_tf32;
  return ESSLA_OK;
}

EsslaStatus essla_spamm_set_threads(EsslaSpamm *spamm, int threads)
{
  REQUIRE_POINTER(spamm);
  TRY(essla_check_threads(threads));
  spamm->shop.run.threads = threads;
  return ESSLA_OK;
}

EsslaStatus essla_spamm_get_threads(const EsslaSpamm *spamm, int *threads)
{
  REQUIRE_POINTER(spamm);
  REQUIRE_POINTER(threads);
  *threads = spamm->shop.run.threads;
  return ESSLA_OK;
}

EsslaStatus essla_spamm_set_isa(EsslaSpamm *spamm, EsslaIsa isa)
{
  REQUIRE_POINTER(spamm);
  REQUIRE_ENUM(isa, ESSLA_ISA_AVX512);
  TRY(essla_check_isa(isa));
  spamm->shop.run.isa = isa;
  return ESSLA_OK;
}

EsslaStatus essla_spamm_get_isa(const EsslaSpamm *spamm, EsslaIsa *isa)
{
  REQUIRE_POINTER(spamm);
  REQUIRE_POINTER(isa);
  *isa = spamm->shop.run.isa;
  return ESSLA_OK;
}

EsslaStatus essla_spamm_set_stream(EsslaSpamm *spamm, void *stream)
{
  REQUIRE_POINTER(spamm);
  spamm->shop.run.stream = stream;
  return ESSLA_OK;
}

EsslaStatus essla_spamm_get_stream(const EsslaSpamm *spamm, void **stream)
{
  REQUIRE_POINTER(spamm);
  REQUIRE_POINTER(stream);
  *stream = spamm->shop.run.stream;
  return ESSLA_OK;
}
