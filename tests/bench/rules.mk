TEST_PROGRAMS += $(BUILD)/tests/bench_families $(BUILD)/tests/bench_judge $(BUILD)/essla-bench

$(BUILD)/tests/bench_families: $(FAMILY_OBJECTS)
$(BUILD)/tests/bench_judge: $(call objects,bench/reference.c bench/result.c bench/report/targets.c)

$(BUILD)/tests/bench_families $(BUILD)/tests/bench_judge: $(BUILD)/tests/bench_%: $(BUILD)/obj/tests/bench/%.o
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $^ $(FAMILY_LIBS) -o $@
