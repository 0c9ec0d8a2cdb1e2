# make, make demo, make test, make bench, make install, make lint. docs/building.md lists the variables.
BUILD  ?= build
PREFIX ?= /usr/local

# sh and zsh do not expand the tilde in make NAME=~/folder.
FOLDER_VARIABLES := BUILD PREFIX DESTDIR PETSC_DIR PETSC_CUDA_PREFIX MKLROOT GRAPHBLAS_ROOT TUTORIALS TRILINOS_INCLUDE
$(foreach name,$(FOLDER_VARIABLES),$(if $(filter ~%,$(firstword $($(name)))),$(eval export override $(name) := $(shell echo $($(name))))))

.DELETE_ON_ERROR:
.PHONY: all clean FORCE
all:

include config/compile.mk
include config/libraries.mk
include config/petsc.mk
include $(wildcard src/*/rules.mk src/mat/impls/essla/rules.mk bench/rules.mk bench/*/rules.mk examples/rules.mk tests/rules.mk)
include config/trilinos.mk
include config/settings.mk
include config/lint.mk
include config/install.mk

# A PETSc that was provided in $(BUILD) stays.
clean:
	rm -rf $(addprefix $(BUILD)/,obj tests examples tutorials ex56 libessla* essla essla-bench* essla-*.tar.gz settings peer-libraries)
