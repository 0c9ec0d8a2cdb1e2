# The model's benchmark links the core's objects, so that it can time the choosing. Its parallel part is a PETSc program.
MODEL_BENCH_SHARED := $(call objects,bench/model/basics.c bench/model/corpus.c bench/model/quiet.c bench/model/score.c) $(FAMILY_OBJECTS) $(READER_OBJECTS)

$(BUILD)/essla-bench-model: $(call objects,$(addprefix bench/model/,main.c device.c projection.c)) $(MODEL_BENCH_SHARED) $(CORE_OBJECTS)
	$(CC) $(LDFLAGS) $^ $(CORE_LIBS) $(FAMILY_LIBS) $(READER_LIBS) -o $@

$(call objects,bench/model/ranks.c): override CC = $(PETSC_CC)
$(call objects,bench/model/ranks.c): LOCAL_FLAGS += $(PETSC_CFLAGS)
$(BUILD)/essla-bench-model-ranks: $(call objects,bench/model/ranks.c) $(MODEL_BENCH_SHARED) $(BUILD)/libessla.so
	$(PETSC_CC) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD) -lessla -Wl,-rpath,'$$ORIGIN' $(PETSC_LIBS) $(FAMILY_LIBS) $(READER_LIBS) -o $@

ON_BENCH_CORES = OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 $(MPIEXEC) -n $(BENCH_CORES) --bind-to none

.PHONY: bench-model
bench-model: all $(BUILD)/essla-bench-model $(BUILD)/essla-bench-model-ranks
	$(ON_BENCH_CORES) $(BUILD)/essla calibrate -devices cpu -o $(BUILD)/essla.profile
	$(BUILD)/essla-bench-model --profile $(BUILD)/essla.profile $(addprefix --matrices ,$(BENCH_MATRICES)) --wait --plot $(BUILD)/model.svg
	$(ON_BENCH_CORES) $(BUILD)/essla-bench-model-ranks -wait -essla_profile $(BUILD)/essla.profile $(addprefix -matrices ,$(BENCH_MATRICES))
