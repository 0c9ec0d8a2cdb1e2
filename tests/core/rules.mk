# The core's tests link its objects, and no PETSc.
CORE_TESTS    := $(addprefix $(BUILD)/tests/core-,products contracts spmm spmm_contracts complex)
TEST_PROGRAMS += $(CORE_TESTS)

$(CORE_TESTS): $(BUILD)/tests/core-%: $(BUILD)/obj/tests/core/%.o $(call objects,$(addprefix tests/core/,harness.c samples.c real.c dense.c)) \
                                      $(CORE_OBJECTS) $(READER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(READER_LIBS) -o $@
