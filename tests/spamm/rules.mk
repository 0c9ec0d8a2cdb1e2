# The tests of the core's SpAMM link no PETSc.
SPAMM_TESTS   := $(addprefix $(BUILD)/tests/spamm-,bounds contracts)
TEST_PROGRAMS += $(SPAMM_TESTS)

$(SPAMM_TESTS): $(BUILD)/tests/spamm-%: $(BUILD)/obj/tests/spamm/%.o $(call objects,tests/spamm/plain.c tests/core/harness.c) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) -o $@

# The spamm suite of matessla, which tests/mat/matessla.sh runs.
$(call objects,tests/spamm/petsc.c): override CC = $(PETSC_CC)
$(call objects,tests/spamm/petsc.c): LOCAL_FLAGS += $(PETSC_CFLAGS)
$(BUILD)/tests/matessla: $(call if_real,$(call objects,tests/spamm/petsc.c))
