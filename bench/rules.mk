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

GRAPHBLAS_ROOT    ?= /usr
GRAPHBLAS_HEADER  := $(firstword $(wildcard $(addprefix $(GRAPHBLAS_ROOT)/include/,GraphBLAS.h suitesparse/GraphBLAS.h)))
GRAPHBLAS_LIBRARY := $(firstword $(wildcard $(addprefix $(GRAPHBLAS_ROOT)/,lib/libgraphblas.so lib64/libgraphblas.so lib/*/libgraphblas.so)))
ifneq ($(and $(GRAPHBLAS_HEADER),$(GRAPHBLAS_LIBRARY)),)
GRAPHBLAS_FLAGS = -idirafter $(dir $(GRAPHBLAS_HEADER)) -DGRAPHBLAS_LIBRARY='"$(abspath $(GRAPHBLAS_LIBRARY))"'
endif

# The stamp changes with the libraries' places, and their peers are then compiled again.
$(call objects,bench/peers/mkl.c): LOCAL_FLAGS += $(MKL_FLAGS)
$(call objects,bench/peers/graphblas.c): LOCAL_FLAGS += $(GRAPHBLAS_FLAGS)
tidy/bench/peers/graphblas.c: TIDY_FLAGS += $(GRAPHBLAS_FLAGS)
$(call objects,bench/peers/mkl.c bench/peers/graphblas.c): $(BUILD)/peer-libraries
$(BUILD)/peer-libraries: FORCE
	@mkdir -p $(@D)
	@echo '$(MKLROOT) $(GRAPHBLAS_LIBRARY)' | cmp -s - $@ || echo '$(MKLROOT) $(GRAPHBLAS_LIBRARY)' > $@

$(call objects,bench/suites/superlu.c): LOCAL_FLAGS += $(SUPERLU_FLAGS)
tidy/bench/suites/superlu.c: TIDY_FLAGS += $(SUPERLU_FLAGS)

$(BUILD)/essla: $(call if_real,$(RACE_OBJECTS))

$(BUILD)/essla-bench: $(SUITE_OBJECTS) $(RACE_OBJECTS) $(READER_OBJECTS) $(call objects,src/tool/failure.c) $(BUILD)/libessla.so
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD) -lessla -Wl,-rpath,'$$ORIGIN' $(PETSC_LIBS) $(RACE_LIBS) $(READER_LIBS) -o $@

# A PETSc installed in a prefix keeps its tutorials in share; one used from its source tree, in src.
TUTORIALS ?= $(firstword $(wildcard $(PETSC_PREFIX)/share/petsc/examples/src $(PETSC_PREFIX)/../src))
EX56      ?= $(wildcard $(TUTORIALS)/ksp/ksp/tutorials/ex56.c)

$(BUILD)/ex56: $(EX56) $(BUILD)/settings
	$(PETSC_CC) -O2 $(PETSC_CFLAGS) $(or $(EX56),$(error This PETSc comes without its tutorials; give the path of ex56.c in EX56)) $(PETSC_LIBS) -lm -o $@

# Not empty if BENCH_OPTIONS leaves the option's list alone, or has the name in it.
bench_chooses = $(if $(filter $1,$(BENCH_OPTIONS)),$(findstring $2,$(BENCH_OPTIONS)),all)
EX56_TIMES    = $(and $(EX56),$(call bench_chooses,-bench_suites,ex56),$(call bench_chooses,-bench_devices,cpu),$(BUILD)/ex56.times)

# Unbound, rank 0 can run its threads on the other ranks' cores. Open MPI must be told to allow root.
.PHONY: bench
bench: $(BUILD)/essla-bench $(if $(EX56_TIMES),$(BUILD)/ex56)
	$(if $(EX56_TIMES),bench/ex56.sh $(BUILD) $(BUILD)/ex56 $(BENCH_CORES) > $(EX56_TIMES))
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 $(MPIEXEC) -n $(BENCH_CORES) --bind-to none $< \
	  $(addprefix -bench_matrices ,$(BENCH_MATRICES)) $(addprefix -bench_ex56_times ,$(EX56_TIMES)) -bench_json $(BUILD)/bench.json $(BENCH_OPTIONS)
