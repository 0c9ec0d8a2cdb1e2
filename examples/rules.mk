# Each C file in a folder here is one program. All but the demo need real scalars.
EXAMPLE_SOURCES := $(wildcard examples/*/*.c)
EXAMPLES        := $(addprefix $(BUILD)/examples/,$(notdir $(EXAMPLE_SOURCES:.c=)))

$(call objects,$(EXAMPLE_SOURCES)): override CC = $(PETSC_CC)
$(call objects,$(EXAMPLE_SOURCES)): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(foreach source,$(EXAMPLE_SOURCES),$(eval $(BUILD)/examples/$(notdir $(source:.c=)): $(call objects,$(source))))

$(BUILD)/examples/purification: $(LOADER_OBJECTS)
$(BUILD)/examples/purification: EXAMPLE_LIBS = $(LAPACK_LIBS) $(READER_LIBS)

$(EXAMPLES): $(BUILD)/libessla.so
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD) -lessla -Wl,-rpath,'$$ORIGIN/..' $(PETSC_LIBS) $(EXAMPLE_LIBS) -lm -o $@

.PHONY: examples demo
examples: $(if $(PETSC_IS_COMPLEX),$(BUILD)/examples/diffusion,$(EXAMPLES))

# One thread, because aij has only one.
demo: all $(BUILD)/examples/diffusion
	@$(BUILD)/examples/diffusion -mat_essla_threads 1 $(DEMO_OPTIONS)
