TEST_PROGRAMS += $(BUILD)/tests/print_matrix

$(BUILD)/tests/print_matrix: $(call objects,tests/tool/print_matrix.c) $(READER_OBJECTS)
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $^ $(READER_LIBS) -o $@
