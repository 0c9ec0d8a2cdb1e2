# make lint checks each file as its own target, so that make -j shares the work. make format rewrites.
CLANG_FORMAT ?= clang-format
CLANG_TIDY   ?= clang-tidy
RUFF         ?= ruff
MYPY         ?= mypy

find_sources = $(sort $(shell find $(wildcard include src bench examples tests config) -name '$1'))

C_SOURCES     := $(call find_sources,*.c)
FORMATTED     := $(C_SOURCES) $(call find_sources,*.h) $(call find_sources,*.cu) $(call find_sources,*.cuh) \
                 $(call find_sources,*.[ch]pp)
SHELL_SCRIPTS := $(call find_sources,*.sh) $(call find_sources,*.bash) tests/run tests/sanitize .ci/run

# clang-tidy does not go through mpicc, so it must be told where mpi.h is.
MPI_INCLUDES = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(PETSC_CC) -show)))
tidy         = $(CLANG_TIDY) --quiet $1 -- $(C_FLAGS) -fno-caret-diagnostics $2

TIDY_PLAIN   := $(addprefix tidy/,$(filter-out $(CPU_KERNELS) $(if $(CUDA_ROOT),,$(CUDA_PRELOADS)),$(C_SOURCES)))
TIDY_KERNELS := $(foreach isa,$(CPU_ISAS),$(addprefix tidy-$(isa)/,$(CPU_KERNELS))) $(addprefix tidy-baseline.fp32/,$(TYPED_KERNELS)) \
                $(foreach isa,$(filter-out baseline,$(CPU_ISAS)),tidy-$(isa).fp32/src/backends/cpu/solve/kernels/fused.c)
TIDY_CXX     := $(if $(filter 1,$(TRILINOS)),$(addprefix tidy/,$(CXX_SOURCES)))
LINTS        := lint-format lint-shell lint-python $(TIDY_PLAIN) $(TIDY_KERNELS) $(TIDY_CXX)

.PHONY: format lint $(LINTS)
lint: $(LINTS)

format:
	$(CLANG_FORMAT) -i $(FORMATTED)

lint-format:
	@$(CLANG_FORMAT) --dry-run -Werror $(FORMATTED)

lint-shell:
	@shellcheck --external-sources $(SHELL_SCRIPTS)

lint-python:
	@$(RUFF) check --quiet --no-cache $(call find_sources,*.py)
	@$(MYPY) --strict --no-error-summary --cache-dir /dev/null $(filter-out tests/%,$(call find_sources,*.py))

$(TIDY_CXX): tidy/%:
	@echo "clang-tidy $*"
	@$(CLANG_TIDY) --quiet $* -- $(CXX_FLAGS) -fno-caret-diagnostics $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(TRILINOS_CXX) -show)))

$(TIDY_PLAIN): tidy/%:
	@echo "clang-tidy $*"
	@$(call tidy,$*,$(PETSC_CFLAGS) $(MPI_INCLUDES) $(TIDY_FLAGS))

define tidy_kernel_rule
$(filter tidy-$1$2/%,$(TIDY_KERNELS)): tidy-$1$2/%:
	@echo "clang-tidy $$* ($1$2)"
	@$$(call tidy,$$*,-DISA=$1 $3 $$(ISA_FLAGS_$1))
endef
$(foreach isa,$(CPU_ISAS),$(eval $(call tidy_kernel_rule,$(isa))))
# The two types differ in the same way on every instruction set, so the quickest one stands for all. One file brings in the
# others' vector headers.
$(foreach isa,$(CPU_ISAS),$(eval $(call tidy_kernel_rule,$(isa),.fp32,-DFP32)))

# Compiles the C code that only a CUDA-enabled PETSc selects, without building such a PETSc: every one has the same headers.
CUDA_ONLY_C     = $(shell grep -l HAVE_CUDA $(C_SOURCES))
CUDA_ONLY_FLAGS = -isystem $(CUDA_ROOT)/include -DPETSC_HAVE_CUDA=1 -DPETSC_HAVE_CUPM=1 -DPETSC_HAVE_DEVICE=1 '-DPETSC_PKG_CUDA_VERSION_GE(...)=1'

.PHONY: lint-cuda
lint-cuda:
	$(PETSC_CC) $(C_FLAGS) $(PETSC_CFLAGS) $(CUDA_ONLY_FLAGS) -fsyntax-only $(CUDA_ONLY_C)
