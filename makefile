BUILD ?= build

.PHONY: all clean
all:

include config/compile.mk
include config/petsc.mk
include $(wildcard src/*/rules.mk src/mat/impls/essla/rules.mk bench/rules.mk examples/rules.mk tests/rules.mk)

clean:
	rm -rf $(BUILD)/obj $(BUILD)/tests $(BUILD)/libessla* $(BUILD)/essla
