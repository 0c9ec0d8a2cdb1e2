# The essla command. READER_OBJECTS need only READER_LIBS; LOADER_OBJECTS add ToolLoadMatrix(), which needs PETSc.
READER_OBJECTS := $(call objects,$(addprefix src/tool/,entries.c input.c matrix_market.c petsc_binary.c words.c))
READER_LIBS    := -lz -lm
LOADER_OBJECTS := $(READER_OBJECTS) $(call objects,src/tool/load.c)
TOOL_OBJECTS   := $(call objects,$(filter-out $(if $(PETSC_IS_COMPLEX),$(addprefix src/tool/,bench.c calibrate.c calibrate_ranks.c info.c spy.c)),$(wildcard src/tool/*.c)))

$(TOOL_OBJECTS): override CC = $(PETSC_CC)
$(TOOL_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

# The second path finds the library once both are installed.
$(BUILD)/essla: $(TOOL_OBJECTS) $(BUILD)/libessla.so
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD) -lessla -Wl,-rpath,'$$ORIGIN:$$ORIGIN/../lib' $(PETSC_LIBS) $(RACE_LIBS) $(READER_LIBS) -ldl -o $@

all: $(BUILD)/essla
