# The benchmark. FAMILY_OBJECTS are the generators and need no PETSc; RACE_OBJECTS add the race, which `essla bench` shares.
FAMILY_OBJECTS := $(call objects,$(wildcard bench/families/*.c))
FAMILY_LIBS    := -fopenmp -lz -lm
SUITE_OBJECTS  := $(call objects,bench/main.c $(wildcard bench/suites/*.c))
RACE_OBJECTS   := $(FAMILY_OBJECTS) $(call objects,$(filter-out bench/main.c,$(wildcard bench/*.c bench/peers/*.c bench/report/*.c)))
RACE_LIBS      := $(FAMILY_LIBS) -pthread -ldl $(if $(PETSC_HAS_CUDA),$(filter -L% -Wl% -lcudart -lcusparse,$(call petsc_variable,cudalib)))

BENCH_CORES    ?= 2
BENCH_MATRICES ?= $(wildcard ../shared/matrices)

BENCH_PETSC_OBJECTS := $(filter-out $(FAMILY_OBJECTS),$(RACE_OBJECTS)) $(SUITE_OBJECTS)
$(BENCH_PETSC_OBJECTS): override CC = $(PETSC_CC)
$(BENCH_PETSC_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

ifdef MKLROOT
MKL_LIBRARY := $(firstword $(wildcard $(MKLROOT)/lib/libmkl_rt.so* $(MKLROOT)/lib/intel64/libmkl_rt.so*))
MKL_FLAGS    = -idirafter $(MKLROOT)/include -DMKL_LIBRARY='"$(abspath $(or $(MKL_LIBRARY),$(error There is no libmkl_rt.so in MKLROOT=$(MKLROOT))))"'
endif

# The stamp changes with MKLROOT, and the peer is then compiled again.
$(call objects,bench/peers/mkl.c): LOCAL_FLAGS += $(MKL_FLAGS)
$(call objects,bench/peers/mkl.c): $(BUILD)/mkl-root
$(BUILD)/mkl-root: FORCE
	@mkdir -p $(@D)
	@echo '$(MKLROOT)' | cmp -s - $@ || echo '$(MKLROOT)' > $@

$(BUILD)/essla: $(RACE_OBJECTS)

$(BUILD)/essla-bench: $(SUITE_OBJECTS) $(RACE_OBJECTS) $(READER_OBJECTS) $(call objects,src/tool/failure.c) $(BUILD)/libessla.so
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD) -lessla -Wl,-rpath,'$$ORIGIN' $(PETSC_LIBS) $(RACE_LIBS) $(READER_LIBS) -o $@

# Unbound, rank 0 can run its threads on the other ranks' cores. Open MPI must be told to allow root.
.PHONY: bench
bench: $(BUILD)/essla-bench
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 $(MPIEXEC) -n $(BENCH_CORES) --bind-to none $< \
	  $(addprefix -bench_matrices ,$(BENCH_MATRICES)) -bench_json $(BUILD)/bench.json $(BENCH_OPTIONS)
