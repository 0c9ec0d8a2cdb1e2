# make, make demo, make test, make bench, make install, make lint. docs/building.md lists the variables.
BUILD  ?= build
PREFIX ?= /usr/local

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
	rm -rf $(addprefix $(BUILD)/,obj tests examples libessla* essla essla-bench* essla-*.tar.gz settings)
