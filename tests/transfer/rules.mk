# transfer calls what the plugin hides, so it is linked with the plugin's objects, less the one that asks PETSc to load the plugin.
TRANSFER_TEST_OBJECTS := $(call objects,$(wildcard tests/transfer/*.c))

$(TRANSFER_TEST_OBJECTS): override CC = $(PETSC_CC)
$(TRANSFER_TEST_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/tests/transfer: $(TRANSFER_TEST_OBJECTS) $(filter-out %/load.o,$(PLUGIN_OBJECTS)) $(KSP_OBJECTS) $(MAT_OBJECTS) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $^ $(PETSC_LIBS) $(CORE_LIBS) $(MAT_LIBS) $(SUPERLU_LIBS) $(call petsc_setting,BLASLAPACK_LIB) -o $@

TEST_PROGRAMS += $(call if_real,$(BUILD)/tests/transfer)
