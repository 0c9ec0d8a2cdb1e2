# The plugin: the PETSc adapter and the core in one library.
# Under complex scalars it has SpAMM's options, but not its products.
MAT_OBJECTS := $(call objects,$(sort $(wildcard $(addprefix src/mat/impls/essla/,*.c spmm/*.c spgemm/*.c spamm/goal.c $(call if_real,spamm/*.c)))))
MAT_LIBS    := -ldl $(if $(PETSC_HAS_CUDA),$(filter -L% -Wl% -lcudart,$(call petsc_variable,cudalib)))

$(MAT_OBJECTS): override CC = $(PETSC_CC)
$(MAT_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

# PetscFinalize() closes its plugins while OpenMP's threads are still alive, hence nodelete.
$(BUILD)/libessla.so.$(VERSION): $(MAT_OBJECTS) $(CORE_OBJECTS) config/exports.map
	$(PETSC_CC) $(LDFLAGS) $(SHARED_FLAGS) -Wl,-z,nodelete $(filter %.o,$^) $(PETSC_LIBS) $(CORE_LIBS) $(MAT_LIBS) $(SUPERLU_LIBS) -o $@

all: $(BUILD)/libessla.so
