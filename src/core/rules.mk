# The core and its backends. They need no PETSc. CUDA=1 adds the GPU backend; a CUDA-enabled PETSc implies it.
CUDA      ?= $(PETSC_HAS_CUDA)
CUDA_ARCH ?= 90
NVCC      ?= nvcc

# Kernels are compiled once per instruction set, and the typed ones once more for fp32.
TYPED_KERNELS := $(wildcard $(addprefix src/backends/cpu/,kernels/*.c spmm/kernels/*.c solve/kernels/*.c krylov/kernels/*.c spamm/kernels/*.c))
CPU_KERNELS   := $(wildcard $(addprefix src/backends/cpu/,spgemm/kernels/*.c multigrid/kernels/*.c complex/kernels/*.c)) $(TYPED_KERNELS)
CPU_ISAS      := baseline $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),avx2 avx512)

# The kernels are vectorised by hand. The compiler's attempts on their short scalar loops only add set-up.
# Tracking their inlined variables for a debugger would take much of the build's time.
KERNEL_FLAGS     := -fno-tree-vectorize -g1
ISA_FLAGS_avx2   := -mavx2 -mfma -mf16c -mpopcnt
ISA_FLAGS_avx512 := $(ISA_FLAGS_avx2) -mavx512f -mavx512vl -mavx512bw -mavx512dq

$(foreach part,spmm solve spamm complex,$(BUILD)/obj/src/backends/cpu/$(part)/kernels/%.o): KERNEL_FLAGS += -ffp-contract=fast
# So that rounding to fp32 needs no branch, and becomes a vector loop.
$(BUILD)/obj/src/backends/cpu/load.o: LOCAL_FLAGS += -fno-trapping-math

define cpu_kernel_rule
$(BUILD)/obj/%.$1$2.o: %.c $(BUILD)/settings
	@mkdir -p $$(@D)
	$$(CC) $$(C_FLAGS) $$(CFLAGS) $$(KERNEL_FLAGS) $$(ISA_FLAGS_$1) -DISA=$1 $3 -MMD -MP -c $$< -o $$@
endef
$(foreach isa,$(CPU_ISAS),$(eval $(call cpu_kernel_rule,$(isa))) $(eval $(call cpu_kernel_rule,$(isa),.fp32,-DFP32)))

CORE_OBJECTS := $(call objects,$(wildcard src/core/*.c src/core/*/*.c src/backends/cpu/*.c) \
                  $(filter-out $(CPU_KERNELS),$(wildcard src/backends/cpu/*/*.c))) \
                $(foreach isa,$(CPU_ISAS),$(CPU_KERNELS:%.c=$(BUILD)/obj/%.$(isa).o) $(TYPED_KERNELS:%.c=$(BUILD)/obj/%.$(isa).fp32.o))
CORE_LIBS    := -fopenmp -lm

CUDA_OBJECTS := $(call objects,$(wildcard src/backends/cuda/*.cu src/backends/cuda/*/*.cu))
CUDA_ROOT    := $(patsubst %/bin/nvcc,%,$(shell command -v $(NVCC)))

ifeq ($(CUDA),1)
CORE_OBJECTS += $(CUDA_OBJECTS)
CORE_LIBS    += -L$(CUDA_ROOT)/lib64 -Wl,-rpath,$(CUDA_ROOT)/lib64 -lcublas -lcudart -lstdc++
else
CORE_OBJECTS += $(call objects,src/backends/cuda/absent.c)
endif

$(BUILD)/obj/%.o: %.cu $(BUILD)/settings
	@mkdir -p $(@D)
	$(NVCC) -std=c++17 -O3 -arch=sm_$(CUDA_ARCH) -Iinclude -Isrc -Xcompiler -fPIC,-fvisibility=hidden,-Wall,-Wextra \
	  $(if $(WERROR),-Werror all-warnings) $(NVCCFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libessla-core.so.$(VERSION): $(CORE_OBJECTS) config/exports.map
	$(CC) $(LDFLAGS) $(SHARED_FLAGS) $(CORE_OBJECTS) $(CORE_LIBS) -o $@

.PHONY: core cuda-backend
all core: $(BUILD)/libessla-core.so
cuda-backend: $(CUDA_OBJECTS)
