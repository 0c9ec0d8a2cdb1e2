# The spgemm suite of matessla, which tests/mat/matessla.sh runs.
MATPRODUCT_TEST_OBJECTS := $(call objects,$(wildcard tests/matproduct/*.c))

$(MATPRODUCT_TEST_OBJECTS): override CC = $(PETSC_CC)
$(MATPRODUCT_TEST_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/tests/matessla: $(MATPRODUCT_TEST_OBJECTS)
