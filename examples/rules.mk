DEMO_OBJECTS := $(call objects,examples/pde/diffusion.c)

$(DEMO_OBJECTS): override CC = $(PETSC_CC)
$(DEMO_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/examples/diffusion: $(DEMO_OBJECTS) $(BUILD)/libessla.so
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $(DEMO_OBJECTS) -L$(BUILD) -lessla -Wl,-rpath,'$$ORIGIN/..' $(PETSC_LIBS) -lm -o $@

# One thread, because aij has only one.
.PHONY: demo
demo: all $(BUILD)/examples/diffusion
	@$(BUILD)/examples/diffusion -mat_essla_threads 1 $(DEMO_OPTIONS)
