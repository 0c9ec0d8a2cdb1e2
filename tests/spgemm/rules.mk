# The tests of sparse times sparse link the core's objects and the benchmark's generators, and no PETSc.
SPGEMM_TESTS  := $(addprefix $(BUILD)/tests/spgemm-,products contracts extremes shapes)
TEST_PROGRAMS += $(SPGEMM_TESTS)

$(SPGEMM_TESTS): $(BUILD)/tests/spgemm-%: $(BUILD)/obj/tests/spgemm/%.o $(CORE_OBJECTS) $(FAMILY_OBJECTS) $(READER_OBJECTS) \
                                          $(call objects,tests/spgemm/trial.c tests/spgemm/plain.c tests/core/harness.c tests/core/samples.c tests/core/real.c)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(FAMILY_LIBS) $(READER_LIBS) -o $@
