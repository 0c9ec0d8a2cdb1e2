# SpAMM's benchmark links the core's objects, the BLAS that PETSc uses, and with CUDA its libraries.
SPAMM_BENCH_OBJECTS := $(call objects,$(wildcard bench/spamm/*.c))

$(SPAMM_BENCH_OBJECTS): LOCAL_FLAGS += $(if $(filter 1,$(CUDA)),-DHAVE_CUDA -isystem $(CUDA_ROOT)/include)

$(BUILD)/essla-bench-spamm: $(SPAMM_BENCH_OBJECTS) $(call objects,bench/model/basics.c bench/model/device.c) $(READER_OBJECTS) $(CORE_OBJECTS)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(if $(filter 1,$(CUDA)),-lcusparse) $(LAPACK_LIBS) $(READER_LIBS) -o $@

.PHONY: bench-spamm
bench-spamm: $(BUILD)/essla-bench-spamm
	$< --hindsight 4096 $(wildcard $(foreach name,ergo progress,$(addsuffix /$(name)_*.mtx*,$(BENCH_MATRICES))))
	$< 8192
