# The tests of smoothed aggregation's steps link the core's objects, and no PETSc.
TEST_PROGRAMS += $(BUILD)/tests/coarsen

$(BUILD)/tests/coarsen: $(call objects,$(wildcard tests/coarsen/*.c) tests/core/harness.c) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) -o $@
