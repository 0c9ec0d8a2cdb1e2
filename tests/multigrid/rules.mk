# pcessla holds the tests of the multigrid preconditioner.
MULTIGRID_TEST_OBJECTS := $(call objects,$(wildcard tests/multigrid/*.c))

$(MULTIGRID_TEST_OBJECTS): override CC = $(PETSC_CC)
$(MULTIGRID_TEST_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/tests/pcessla: $(MULTIGRID_TEST_OBJECTS) $(LOADER_OBJECTS) $(BUILD)/libessla.so
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) $(MAT_LINK_ESSLA) $(PETSC_LIBS) $(READER_LIBS) -o $@

TEST_PROGRAMS += $(call if_real,$(BUILD)/tests/pcessla)
