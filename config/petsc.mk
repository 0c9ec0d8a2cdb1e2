# Finds PETSc: in PETSC_DIR, else through pkg-config, else the private one in $(BUILD). Provides one if there is none.
# Defines PETSC_PREFIX, PETSC_CC, PETSC_CFLAGS, PETSC_LIBS, PETSC_HAS_CUDA, PETSC_IS_COMPLEX and MPIEXEC.
PRIVATE_PETSC := $(abspath $(BUILD))/petsc
PKG_CONFIG    ?= $(firstword $(shell command -v pkg-config) $(wildcard $(PETSC_DIR:=/bin/pkg-config) $(PRIVATE_PETSC)/bin/pkg-config) false)

ifdef PETSC_DIR
PETSC_PC := $(firstword $(wildcard $(addsuffix /lib/pkgconfig/PETSc.pc,$(abspath $(PETSC_DIR)/$(PETSC_ARCH) $(PETSC_DIR)))))
else
PETSC_PC := $(shell $(PKG_CONFIG) --exists PETSc && echo PETSc)
PETSC_PC := $(or $(PETSC_PC),$(if $(wildcard $(PRIVATE_PETSC)/.finished),$(PRIVATE_PETSC)/lib/pkgconfig/PETSc.pc))
endif

petsc_query    = $(if $(PETSC_PC),$(shell $(PKG_CONFIG) $1 $(PETSC_PC)))
petsc_variable = $(call petsc_query,--variable=$1)
# An MPI installed with PETSc is the one that PETSc was built for, whatever PATH says.
beside_petsc = $(or $(and $1,$(wildcard $(PETSC_PREFIX)/bin/$(notdir $1))),$1)

PETSC_PREFIX   := $(call petsc_variable,prefix)
PETSC_HAS_CUDA := $(if $(call petsc_variable,cudacompiler),1)
PETSC_CC       := $(call beside_petsc,$(call petsc_variable,ccompiler))
PETSC_FC       := $(call beside_petsc,$(call petsc_variable,fcompiler))
PETSC_CFLAGS   := $(patsubst -I%,-isystem %,$(call petsc_query,--cflags) $(call petsc_variable,cudainclude))
PETSC_LIBS     := $(call petsc_query,--libs) -Wl,-rpath,$(call petsc_variable,libdir)
MPIEXEC        ?= $(call beside_petsc,$(or $(call petsc_variable,mpiexec),mpiexec))

PETSC_IS_COMPLEX := $(if $(PETSC_PREFIX),$(shell grep -qsw PETSC_USE_COMPLEX $(PETSC_PREFIX)/include/petscconf.h && echo 1))
if_real           = $(if $(PETSC_IS_COMPLEX),,$1)

# The BLAS and LAPACK that PETSc uses, for programs that call them too.
LAPACK_LIBS = $(filter -L% -llapack -lblas -lopenblas -lf2c% -lf%lapack -lf%blas -lmkl% -lflexiblas,$(call petsc_query,--static --libs)) \
              -Wl,-rpath,$(call petsc_variable,libdir)

# A CUDA PETSc refers to the driver's libraries, which a machine that only builds does not have.
PETSC_LIBS += $(if $(PETSC_HAS_CUDA),-Xlinker --allow-shlib-undefined)

# The adapter calls such a PETSc's CUDA runtime even when CUDA=0 leaves it out of the core.
PETSC_LIBS += $(if $(filter-out 1,$(CUDA)),$(filter -L% -Wl% -lcudart,$(call petsc_variable,cudalib)))

# conda's mpicc calls a compiler that is not installed with it.
ifneq ($(wildcard $(PETSC_PREFIX)/conda-meta),)
export OMPI_CC  := $(CC)
export MPICH_CC := $(CC)
endif

GOALS_WITHOUT_PETSC := clean core cuda-backend dist format install-core test-all trilinos bench-trilinos petsc-cuda

ifeq ($(PETSC_PREFIX),)
ifneq ($(filter-out $(GOALS_WITHOUT_PETSC),$(or $(MAKECMDGOALS),all)),)
ifneq ($(and $(PETSC_PC),$(filter false,$(PKG_CONFIG))),)
$(error pkg-config is needed to read $(PETSC_PC); please install it)
else ifdef PETSC_DIR
$(error There is no PETSc in PETSC_DIR=$(PETSC_DIR) PETSC_ARCH=$(PETSC_ARCH): lib/pkgconfig/PETSc.pc is missing)
else ifdef MAKE_RESTARTS
$(error PETSc was installed, but pkg-config does not find it; set PETSC_DIR)
endif

# Having remade an included file, make starts again, and then finds the new PETSc.
include $(BUILD)/petsc-provided.mk
$(BUILD)/petsc-provided.mk: FORCE
	@config/provide-petsc.sh $(PRIVATE_PETSC)
	@mkdir -p $(@D) && touch $@
endif
endif

PETSC_CUDA_PREFIX ?= $(abspath $(BUILD))/petsc-cuda

.PHONY: petsc-cuda
petsc-cuda:
	CUDA_ARCH=$(CUDA_ARCH) config/build-petsc.sh $(PETSC_CUDA_PREFIX) cuda
	@echo "Use it with: make PETSC_DIR=$(abspath $(PETSC_CUDA_PREFIX))"
