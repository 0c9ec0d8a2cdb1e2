# The plugin: the solvers, the PETSc adapter and the core in one library. The first two add their own objects.
PLUGIN_OBJECTS := $(call objects,$(wildcard src/plugin/*.c))

$(PLUGIN_OBJECTS): override CC = $(PETSC_CC)
$(PLUGIN_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

# PetscFinalize() closes its plugins while OpenMP's threads are still alive, hence nodelete.
$(BUILD)/libessla.so.$(VERSION): $(PLUGIN_OBJECTS) $(CORE_OBJECTS) config/exports.map
	$(PETSC_CC) $(LDFLAGS) $(SHARED_FLAGS) -Wl,-z,nodelete $(filter %.o,$^) $(PETSC_LIBS) $(CORE_LIBS) $(MAT_LIBS) $(SUPERLU_LIBS) -o $@

all: $(BUILD)/libessla.so
