# The core's tests link its objects, and no PETSc.
CORE_TESTS    := $(BUILD)/tests/core-products $(BUILD)/tests/core-contracts
TEST_PROGRAMS += $(CORE_TESTS)

$(CORE_TESTS): $(BUILD)/tests/core-%: $(BUILD)/obj/tests/core/%.o $(call objects,tests/core/harness.c tests/core/samples.c) \
                                      $(CORE_OBJECTS) $(READER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(READER_LIBS) -o $@
