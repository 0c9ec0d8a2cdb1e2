/* Preloaded into the benchmark, this makes ESSLA's products with matrices wrong. */
#include <dlfcn.h>
#include <essla_product.h>

/* Leaves the last column out. */
EsslaStatus essla_matrix_multiply_dense(EsslaMatrix *matrix, EsslaOperation operation, const EsslaDense *x, EsslaUpdate update,
                                        const EsslaDense *y)
{
  __typeof__(&essla_matrix_multiply_dense) multiply = dlsym(RTLD_NEXT, __func__);
  EsslaDense                               narrow_x = *x, narrow_y = *y;

  narrow_x.columns--;
  narrow_y.columns--;
  return multiply(matrix, operation, &narrow_x, update, &narrow_y);
}

/* Transposes the first factor. */
EsslaStatus essla_product_create(EsslaProductType type, EsslaMatrix *a, EsslaMatrix *b, EsslaMatrix *c, EsslaProduct **product)
{
  __typeof__(&essla_product_create) create = dlsym(RTLD_NEXT, __func__);

  return create(type == ESSLA_PRODUCT_AB ? ESSLA_PRODUCT_ATB : type, a, b, c, product);
}
