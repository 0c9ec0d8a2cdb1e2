/* Lets an adapter supply the arrays of a product's result on the CPU. Not part of the public interface. */
#pragma once
#include <essla_product.h>
#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Offers arrays for `capacity` entries, or returns false. It is called at most once in a symbolic phase, on the calling thread.
   The product never frees the arrays, and moves to its own if the result outgrows them. */
typedef bool EsslaResultRoom(void *owner, int64_t capacity, int32_t **column, double **value);

void essla_product_set_room(EsslaProduct *product, EsslaResultRoom *room, void *owner);

#ifdef __cplusplus
}
#endif
