# stress runs on a copy of the plugin whose allocations can be made to fail.
INJECTOR       := $(call objects,tests/stress/injector.c)
STRESS_OBJECTS := $(filter-out $(INJECTOR),$(call objects,$(wildcard tests/stress/*.c)))
WRAPPED        := posix_memalign calloc realloc free $(if $(PETSC_HAS_CUDA),cudaMalloc cudaFree cudaMemcpyAsync)

$(STRESS_OBJECTS) $(INJECTOR): override CC = $(PETSC_CC)
$(STRESS_OBJECTS) $(INJECTOR): LOCAL_FLAGS += $(PETSC_CFLAGS) $(SUPERLU_FLAGS)
tidy/tests/stress/%: TIDY_FLAGS += $(SUPERLU_FLAGS)

$(BUILD)/tests/failing/libessla.so: $(INJECTOR) $(PLUGIN_OBJECTS) $(MAT_OBJECTS) $(KSP_OBJECTS) $(CORE_OBJECTS)
	@mkdir -p $(@D)
	$(PETSC_CC) $(LDFLAGS) -shared -Wl,-z,nodelete $(WRAPPED:%=-Wl,--wrap=%) $^ $(PETSC_LIBS) $(CORE_LIBS) $(MAT_LIBS) $(SUPERLU_LIBS) \
	  $(call petsc_setting,BLASLAPACK_LIB) -o $@

# The old kind of path wins over LD_LIBRARY_PATH, which may lead to the ordinary plugin.
$(BUILD)/tests/stress: $(STRESS_OBJECTS) $(call objects,$(addprefix tests/mat/,main.c matrices.c reference.c dense_reference.c)) \
                       $(BUILD)/tests/failing/libessla.so
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) -L$(@D)/failing -lessla -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/failing' $(PETSC_LIBS) -lm -o $@

TEST_PROGRAMS += $(BUILD)/tests/stress
