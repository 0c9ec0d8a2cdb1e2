TEST_PROGRAMS += $(call if_real,$(BUILD)/tests/bench_families $(BUILD)/tests/bench_judge $(BUILD)/tests/bench_sabotage.so $(BUILD)/essla-bench)

$(BUILD)/tests/bench_families: $(FAMILY_OBJECTS)
$(BUILD)/tests/bench_judge: $(FAMILY_OBJECTS) $(call objects,$(wildcard bench/*reference.c) bench/result.c bench/report/targets.c)

$(BUILD)/tests/bench_families $(BUILD)/tests/bench_judge: $(BUILD)/tests/bench_%: $(BUILD)/obj/tests/bench/%.o
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $^ $(FAMILY_LIBS) -o $@

$(BUILD)/tests/bench_sabotage.so: $(BUILD)/obj/tests/bench/sabotage.o
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared $^ -ldl -o $@
