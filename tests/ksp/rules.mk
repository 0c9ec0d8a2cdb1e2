# The lu suite of matessla, which tests/mat/matessla.sh runs.
KSP_TEST_OBJECTS := $(call objects,$(wildcard tests/ksp/*.c))

$(KSP_TEST_OBJECTS): override CC = $(PETSC_CC)
$(KSP_TEST_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS) $(SUPERLU_FLAGS)
tidy/tests/ksp/%: TIDY_FLAGS += $(SUPERLU_FLAGS)

$(BUILD)/tests/matessla: $(call if_real,$(KSP_TEST_OBJECTS))
