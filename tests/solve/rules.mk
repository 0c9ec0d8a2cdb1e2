# What the solvers ask of the core. These tests link its objects, and no PETSc.
SOLVE_TESTS   := $(addprefix $(BUILD)/tests/solve-,fused vectors)
TEST_PROGRAMS += $(SOLVE_TESTS)

$(SOLVE_TESTS): $(BUILD)/tests/solve-%: $(BUILD)/obj/tests/solve/%.o $(call objects,tests/core/harness.c tests/core/samples.c) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

$(BUILD)/tests/solve-fused: $(call objects,tests/solve/trial.c)
