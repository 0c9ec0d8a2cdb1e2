# make, make demo, make test, make bench, make install, make lint. docs/building.md lists the variables.
BUILD  ?= build
PREFIX ?= /usr/local

.DELETE_ON_ERROR:
.PHONY: all install clean FORCE
all:

include config/compile.mk
include config/petsc.mk
include $(wildcard src/*/rules.mk src/mat/impls/essla/rules.mk bench/rules.mk examples/rules.mk tests/rules.mk)
include config/settings.mk

clean:
	rm -rf $(BUILD)/obj $(BUILD)/tests $(BUILD)/libessla* $(BUILD)/essla
