TEST_PROGRAMS += $(BUILD)/tests/model-choices $(call if_real,$(addprefix $(BUILD)/essla-bench-,model model-ranks spamm))

$(BUILD)/tests/model-choices: $(call objects,tests/model/choices.c tests/spgemm/trial.c tests/spgemm/plain.c tests/core/harness.c tests/core/samples.c) \
                              $(CORE_OBJECTS) $(FAMILY_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(FAMILY_LIBS) -o $@
