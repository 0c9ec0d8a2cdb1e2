CUDA_PRELOADS := tests/racecheck/plain_bf16.c tests/racecheck/sampler.c

$(call objects,$(CUDA_PRELOADS)): LOCAL_FLAGS += -isystem $(CUDA_ROOT)/include
$(addprefix tidy/,$(CUDA_PRELOADS)): TIDY_FLAGS += -isystem $(CUDA_ROOT)/include

$(BUILD)/tests/racecheck.so: $(call objects,$(wildcard tests/racecheck/*.c))
	@mkdir -p $(@D)
	$(CC) $(LDFLAGS) -shared $^ -L$(CUDA_ROOT)/lib64 -Wl,-rpath,$(CUDA_ROOT)/lib64 -lcudart -ldl -pthread -o $@

TEST_PROGRAMS += $(if $(filter 1,$(CUDA)),$(BUILD)/tests/racecheck.so)
