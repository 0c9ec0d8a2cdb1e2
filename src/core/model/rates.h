/* The constants of the performance model. Each is in nanoseconds for one of what it names, unless it is a size in bytes. A profile
   has these names in lower case, so they never change. docs/model.md says how they add up. */
#pragma once

typedef enum {
  KIND_SERIAL,  /* no more threads shorten it */
  KIND_COMPUTE, /* it overlaps with the memory's work */
  KIND_STALL,   /* it adds to the memory's work */
  KIND_CHAIN,   /* the longest run of steps that wait for each other, which a GPU overlaps with all else */
  TIME_KINDS,
  KIND_MACHINE = TIME_KINDS, /* of the memory or the network. No kernel is charged with it by count */
  KIND_SIZE
} RateKind;

#define FOR_EACH_RATE(RATE)                                                                                                                \
  RATE(NEAR_CACHE, SIZE) /* each thread's own */                                                                                           \
  RATE(FAR_CACHE, SIZE)                                                                                                                    \
  RATE(NEAR_BYTE, MACHINE)                                                                                                                 \
  RATE(FAR_BYTE, MACHINE)                                                                                                                  \
  RATE(MEMORY_BYTE, MACHINE)                                                                                                               \
  RATE(SHARED_BYTE, MACHINE) /* from memory, with every thread reading */                                                                  \
  RATE(LAUNCH, SERIAL)                                                                                                                     \
  RATE(FORK, SERIAL)                                                                                                                       \
  /* Between ranks */                                                                                                                      \
  RATE(LINK_MESSAGE, MACHINE)                                                                                                              \
  RATE(LINK_BYTE, MACHINE)                                                                                                                 \
  RATE(RANK_SUM_ENTRY, MACHINE) /* of a parallel sparse product, as its terms are added up */                                              \
  RATE(RANK_PATTERN_ENTRY, MACHINE)                                                                                                        \
  /* Products with vectors. A slot is a lane's place in a step, whether it has an entry or not */                                          \
  RATE(CSR_ROW, COMPUTE)                                                                                                                   \
  RATE(CSR_UNEVEN_ROW, COMPUTE) /* whose length the last few do not foretell */                                                            \
  RATE(CSR_ENTRY, COMPUTE)                                                                                                                 \
  RATE(CSR_LONG_ENTRY, COMPUTE)                                                                                                            \
  RATE(CSR_TRANSPOSED_ENTRY, COMPUTE)                                                                                                      \
  RATE(CSR_CHAIN_ENTRY, CHAIN)                                                                                                             \
  RATE(PANEL, COMPUTE)                                                                                                                     \
  RATE(DIAGONAL_ROW, COMPUTE)                                                                                                              \
  RATE(DIAGONAL_SLOT, COMPUTE)                                                                                                             \
  RATE(CONSTANT_SLOT, COMPUTE)                                                                                                             \
  RATE(MIRROR_SLOT, STALL)                                                                                                                 \
  RATE(SLICED_ROW, COMPUTE)                                                                                                                \
  RATE(SLICED_SLOT, COMPUTE)                                                                                                               \
  RATE(BLOCK_COLUMN, COMPUTE)                                                                                                              \
  RATE(BLOCK_SLOT, COMPUTE)                                                                                                                \
  RATE(SEGMENT, COMPUTE)                                                                                                                   \
  RATE(BALANCED_ENTRY, COMPUTE)                                                                                                            \
  RATE(DENSE_COLUMN, COMPUTE)                                                                                                              \
  RATE(FP64_VALUE, COMPUTE)                                                                                                                \
  RATE(CODED_VALUE, COMPUTE) /* in fp16, or from a dictionary */                                                                           \
  RATE(CHAIN_STEP, CHAIN)                                                                                                                  \
  RATE(SCATTERED_READ, COMPUTE) /* of x, by how far it must come */                                                                        \
  RATE(NEAR_READ, COMPUTE)                                                                                                                 \
  RATE(FAR_READ, STALL)                                                                                                                    \
  RATE(MEMORY_READ, STALL)                                                                                                                 \
  /* Packing */                                                                                                                            \
  RATE(ANALYSIS, SERIAL)                                                                                                                   \
  RATE(ANALYSIS_ROW, COMPUTE)                                                                                                              \
  RATE(ANALYSIS_ENTRY, COMPUTE)                                                                                                            \
  RATE(LOAD, SERIAL)                                                                                                                       \
  RATE(LOAD_ENTRY, COMPUTE)                                                                                                                \
  RATE(TRANSPOSE_ENTRY, SERIAL)                                                                                                            \
  RATE(TRANSPOSE_FAR_ENTRY, SERIAL)                                                                                                        \
  RATE(SPMM_ANALYSIS, SERIAL)                                                                                                              \
  RATE(SPMM_ANALYSIS_ENTRY, COMPUTE)                                                                                                       \
  RATE(SPMM_REORDER_ENTRY, COMPUTE)                                                                                                        \
  /* Products with dense matrices. An entry is charged in each pass, and a line for each 64 bytes of a row of X or Y */                    \
  RATE(SPMM_LAUNCH, SERIAL)                                                                                                                \
  RATE(SPMM_LIGHT_LAUNCH, SERIAL)                                                                                                          \
  RATE(SPMM_LARGEST_ENTRY, SERIAL) /* of the largest panel, which may be the last to end */                                                \
  RATE(SPMM_ROW, COMPUTE)                                                                                                                  \
  RATE(SPMM_ROW_LINE, COMPUTE)                                                                                                             \
  RATE(SPMM_DIAGONAL_ENTRY, COMPUTE)                                                                                                       \
  RATE(SPMM_DIAGONAL_LINE, COMPUTE)                                                                                                        \
  RATE(SPMM_BLOCK_ENTRY, COMPUTE)                                                                                                          \
  RATE(SPMM_BLOCK_LINE, COMPUTE)                                                                                                           \
  RATE(SPMM_LIGHT_ENTRY, COMPUTE)                                                                                                          \
  RATE(SPMM_LIGHT_LINE, COMPUTE)                                                                                                           \
  RATE(SPMM_LIGHT_ROW_LINE, COMPUTE)                                                                                                       \
  RATE(SPMM_HEAVY_ENTRY, COMPUTE)                                                                                                          \
  RATE(SPMM_HEAVY_LINE, COMPUTE)                                                                                                           \
  RATE(SPMM_DENSE_LINE, COMPUTE)                                                                                                           \
  RATE(SPMM_PANEL, COMPUTE)                                                                                                                \
  RATE(SPMM_RUN_LINE, COMPUTE) /* of a row's sums, as it enters a tile */                                                                  \
  RATE(SPMM_STAGED_LINE, COMPUTE)                                                                                                          \
  RATE(SPMM_DENSE_STAGED_LINE, COMPUTE)                                                                                                    \
  RATE(SPMM_NEAR_LINE, COMPUTE)                                                                                                            \
  RATE(SPMM_FAR_LINE, STALL)                                                                                                               \
  RATE(SPMM_MEMORY_LINE, STALL)                                                                                                            \
  RATE(SPMM_REORDERED_LINE, COMPUTE)                                                                                                       \
  RATE(SPMM_SCATTERED_LINE, COMPUTE) /* of a column-major Y, written a number at a time */                                                 \
  RATE(SPMM_TURNED_LINE, STALL)      /* between the two layouts */                                                                         \
  RATE(SPMM_TURNED_FAR_LINE, STALL)                                                                                                        \
  RATE(SPMM_CROWDED_LINE, COMPUTE)                                                                                                         \
  /* The symbolic phase of sparse products. A term is one multiplication, and a list those of one entry of the left factor */              \
  RATE(SYMBOLIC, SERIAL)                                                                                                                   \
  RATE(SYMBOLIC_ROW, COMPUTE)                                                                                                              \
  RATE(SYMBOLIC_LIST, COMPUTE)                                                                                                             \
  RATE(SYMBOLIC_ENTRY, COMPUTE)                                                                                                            \
  RATE(FRESH_ENTRY, COMPUTE) /* of a result so large that its pages are new */                                                             \
  RATE(FOUND_ROW, COMPUTE)   /* one that is no copy of the row before */                                                                   \
  RATE(FOUND_LIST, COMPUTE)                                                                                                                \
  RATE(FOUND_TERM, COMPUTE)                                                                                                                \
  RATE(FOUND_ENTRY, COMPUTE)                                                                                                               \
  RATE(FOUND_SPARSE_ENTRY, COMPUTE) /* times the share of its span that the row leaves empty */                                            \
  RATE(FOUND_HASH_TERM, COMPUTE)                                                                                                           \
  RATE(FOUND_MERGE_TERM, COMPUTE)                                                                                                          \
  RATE(CONVERTED_SLOT, SERIAL)                                                                                                             \
  /* Their numeric phase */                                                                                                                \
  RATE(NUMERIC, SERIAL)                                                                                                                    \
  RATE(SUM_ROW, COMPUTE)                                                                                                                   \
  RATE(SUM_LIST, COMPUTE)                                                                                                                  \
  RATE(SUM_UNEVEN_LIST, COMPUTE) /* of a row unlike the one before, whose branches are guessed wrong */                                    \
  RATE(SUM_FAR_LIST, COMPUTE)                                                                                                              \
  RATE(SUM_TERM, COMPUTE)                                                                                                                  \
  RATE(SUM_MATCHED_TERM, COMPUTE) /* of a row whose sums stay in registers */                                                              \
  RATE(SUM_LONG_TERM, COMPUTE)                                                                                                             \
  RATE(SUM_RUN_TERM, COMPUTE) /* among consecutive columns */                                                                              \
  RATE(SUM_INDIRECT_TERM, COMPUTE)                                                                                                         \
  RATE(SUM_WIDE_TERM, COMPUTE)                                                                                                             \
  RATE(SUM_ENTRY, COMPUTE)                                                                                                                 \
  RATE(SUM_SPARSE_ENTRY, COMPUTE)                                                                                                          \
  RATE(SUM_CHAIN_TERM, CHAIN)                                                                                                              \
  RATE(HASH_TERM, COMPUTE)                                                                                                                 \
  RATE(HASH_UNEVEN_TERM, COMPUTE)                                                                                                          \
  RATE(HASH_ENTRY, COMPUTE)                                                                                                                \
  RATE(MERGE_TERM, COMPUTE) /* for each doubling of the lists */                                                                           \
  RATE(MERGE_UNEVEN_TERM, COMPUTE)                                                                                                         \
  RATE(MERGE_LIST, COMPUTE)                                                                                                                \
  RATE(GROUP_LIST, COMPUTE)                                                                                                                \
  RATE(GROUP_ENTRY, COMPUTE)                                                                                                               \
  RATE(BLOCK_COLUMN_TERM, COMPUTE)                                                                                                         \
  RATE(BLOCK_TERM, COMPUTE)                                                                                                                \
  RATE(STENCIL_TERM, COMPUTE)                                                                                                              \
  RATE(COO_LIST, COMPUTE)                                                                                                                  \
  RATE(COO_STEP, COMPUTE)                                                                                                                  \
  RATE(ELL_STEP, COMPUTE)                                                                                                                  \
  RATE(COPIED_VALUE, COMPUTE)                                                                                                              \
  RATE(PERMUTED_FAR_VALUE, COMPUTE)                                                                                                        \
  RATE(PERMUTED_VALUE, COMPUTE)

#define NUMBER_OF_RATE(name, kind) PER_##name,
typedef enum { FOR_EACH_RATE(NUMBER_OF_RATE) RATES } Rate;
