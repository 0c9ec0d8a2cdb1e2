# kspessla holds the tests of the refinement solver. It shares its model problems with the tests of multigrid.
REFINE_TEST_OBJECTS := $(call objects,$(wildcard tests/refine/*.c))

$(REFINE_TEST_OBJECTS): override CC = $(PETSC_CC)
$(REFINE_TEST_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/tests/kspessla: $(REFINE_TEST_OBJECTS) $(call objects,tests/multigrid/problems.c) $(LOADER_OBJECTS) $(BUILD)/libessla.so
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) $(MAT_LINK_ESSLA) $(PETSC_LIBS) $(READER_LIBS) -o $@

TEST_PROGRAMS += $(call if_real,$(BUILD)/tests/kspessla)
