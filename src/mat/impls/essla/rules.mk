# The plugin: the PETSc adapter and the core in one library.
MAT_OBJECTS := $(call objects,$(wildcard src/mat/impls/essla/*.c src/mat/impls/essla/*/*.c))
MAT_LIBS    := -ldl $(if $(PETSC_HAS_CUDA),$(filter -L% -Wl% -lcudart,$(call petsc_variable,cudalib)))

$(MAT_OBJECTS): override CC = $(PETSC_CC)
$(MAT_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

# PetscFinalize() closes its plugins while OpenMP's threads are still alive, hence nodelete.
$(BUILD)/libessla.so: $(MAT_OBJECTS) $(CORE_OBJECTS)
	$(PETSC_CC) $(LDFLAGS) -shared -Wl,-soname,libessla.so -Wl,-z,nodelete -Wl,--no-undefined $^ $(PETSC_LIBS) $(CORE_LIBS) $(MAT_LIBS) $(SUPERLU_LIBS) -o $@

all: $(BUILD)/libessla.so
