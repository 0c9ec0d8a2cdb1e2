MODEL_TESTS   := $(addprefix $(BUILD)/tests/model-,choices profile)
TEST_PROGRAMS += $(MODEL_TESTS) $(call if_real,$(addprefix $(BUILD)/essla-bench-,model model-ranks spamm))

$(MODEL_TESTS): $(BUILD)/tests/model-%: $(BUILD)/obj/tests/model/%.o \
                $(call objects,tests/spgemm/trial.c tests/spgemm/plain.c tests/core/harness.c tests/core/samples.c) $(CORE_OBJECTS) $(FAMILY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(FAMILY_LIBS) -o $@
