TEST_PROGRAMS += $(BUILD)/tests/model-choices $(BUILD)/essla-bench-model $(BUILD)/essla-bench-model-ranks $(BUILD)/essla-bench-spamm

$(BUILD)/tests/model-choices: $(call objects,tests/model/choices.c tests/spgemm/trial.c tests/spgemm/plain.c tests/core/harness.c tests/core/samples.c) \
                              $(CORE_OBJECTS) $(FAMILY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(FAMILY_LIBS) -o $@
