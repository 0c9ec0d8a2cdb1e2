# core-precision needs no PETSc. petsc.c is the precision suite of matessla, which tests/mat/matessla.sh runs.
PRECISION_SUITE := $(call objects,tests/precision/petsc.c)
TEST_PROGRAMS   += $(BUILD)/tests/core-precision

$(BUILD)/tests/core-precision: $(call objects,$(addprefix tests/,precision/bounds.c precision/contracts.c precision/model.c) \
                                 $(addprefix tests/core/,harness.c samples.c real.c dense.c)) $(CORE_OBJECTS) $(READER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(READER_LIBS) -o $@

$(PRECISION_SUITE): override CC = $(PETSC_CC)
$(PRECISION_SUITE): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/tests/matessla: $(call if_real,$(PRECISION_SUITE))
