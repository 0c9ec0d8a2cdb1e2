# The solvers, which join the plugin under real scalars. SuperLU is PETSc's own, or else the one that pkg-config knows.
# A CUDA build often runs on another machine, so it takes the latter only with SUPERLU=1.
petsc_setting = $(shell sed -n 's/^$1 *= *//p' $(PETSC_PREFIX)/lib/petsc/conf/petscvariables 2>/dev/null)

ifeq ($(SUPERLU),0)
override SUPERLU_LIBS :=
else ifndef SUPERLU_LIBS
SUPERLU_LIBS   := $(call petsc_setting,SUPERLU_LIB)
SUPERLU_CFLAGS := $(call petsc_setting,SUPERLU_INCLUDE)
ifeq ($(SUPERLU_LIBS)$(if $(SUPERLU),,$(PETSC_HAS_CUDA)),)
SUPERLU_LIBS   := $(shell $(PKG_CONFIG) --silence-errors --libs 'superlu >= 5.3')
SUPERLU_CFLAGS := $(shell $(PKG_CONFIG) --silence-errors --cflags 'superlu >= 5.3')
endif
# A packaged PETSc may come with SuperLU's library but without its headers.
SUPERLU_LIBS := $(if $(shell $(CC) $(PETSC_CFLAGS) $(SUPERLU_CFLAGS) -M -include slu_sdefs.h -x c /dev/null 2>/dev/null),$(SUPERLU_LIBS))
endif

ifeq ($(SUPERLU)$(SUPERLU_LIBS)$(if $(PETSC_PREFIX),,no PETSc yet),1)
$(error SUPERLU=1, but neither PETSc nor pkg-config has SuperLU 5.3 or later with its headers; set SUPERLU_CFLAGS and SUPERLU_LIBS)
endif

SUPERLU_FLAGS := $(if $(SUPERLU_LIBS),-DESSLA_HAVE_SUPERLU=1 $(patsubst -I%,-isystem %,$(SUPERLU_CFLAGS)),-DESSLA_HAVE_SUPERLU=0)
KSP_OBJECTS   := $(call if_real,$(call objects,$(wildcard src/ksp/*/*.c)))

$(KSP_OBJECTS): override CC = $(PETSC_CC)
$(KSP_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS) $(SUPERLU_FLAGS)
tidy/src/ksp/%: TIDY_FLAGS += $(SUPERLU_FLAGS)

$(BUILD)/libessla.so.$(VERSION): $(KSP_OBJECTS)
$(BUILD)/libessla.so.$(VERSION): private MAT_LIBS += $(call petsc_setting,BLASLAPACK_LIB)
