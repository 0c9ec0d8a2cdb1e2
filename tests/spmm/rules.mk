# Products with dense matrices, in a process whose threads have small stacks.
TEST_PROGRAMS += $(BUILD)/tests/spmm-cpu

$(BUILD)/tests/spmm-cpu: $(call objects,tests/spmm/cpu.c $(addprefix tests/core/,harness.c samples.c dense.c)) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) -o $@
