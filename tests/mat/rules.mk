# matessla holds every test that runs within one process. application is a PETSc program that knows nothing of ESSLA.
MAT_TEST_OBJECTS := $(call objects,$(wildcard tests/mat/*.c))
MAT_APPLICATION  := $(call objects,tests/mat/application.c)
MAT_OTHER_PETSC  := $(call objects,tests/mat/other_petsc.c)
MAT_LINK_ESSLA    = -L$(BUILD) -Wl,--no-as-needed -lessla -Wl,-rpath,'$$ORIGIN/..'

$(MAT_TEST_OBJECTS): override CC = $(PETSC_CC)
$(MAT_TEST_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/tests/matessla: $(filter-out $(MAT_APPLICATION) $(MAT_OTHER_PETSC),$(MAT_TEST_OBJECTS)) $(LOADER_OBJECTS) $(BUILD)/libessla.so
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) $(MAT_LINK_ESSLA) $(PETSC_LIBS) $(READER_LIBS) -o $@

$(BUILD)/tests/application: $(MAT_APPLICATION)
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $< $(PETSC_LIBS) -o $@

$(BUILD)/tests/linked_application: $(MAT_APPLICATION) $(BUILD)/libessla.so
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $< $(MAT_LINK_ESSLA) $(PETSC_LIBS) -o $@

$(BUILD)/tests/other_petsc.so: $(MAT_OTHER_PETSC)
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) -shared $< -ldl -o $@

TEST_PROGRAMS += $(addprefix $(BUILD)/tests/,matessla application linked_application other_petsc.so)
