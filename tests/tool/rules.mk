TEST_PROGRAMS += $(BUILD)/tests/print_matrix

$(BUILD)/tests/print_matrix: $(call objects,tests/tool/print_matrix.c) $(READER_OBJECTS)
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $^ $(READER_LIBS) -o $@

TEST_PROGRAMS += $(BUILD)/tests/fuzz

$(BUILD)/tests/fuzz: $(call objects,tests/tool/fuzz.c) $(READER_OBJECTS) $(BUILD)/libessla-core.so
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD) -lessla-core -Wl,-rpath,'$$ORIGIN/..' $(READER_LIBS) -o $@
