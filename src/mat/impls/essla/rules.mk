# The PETSc adapter. Under complex scalars it has SpAMM's options, but not its products.
MAT_OBJECTS := $(call objects,$(sort $(wildcard $(addprefix src/mat/impls/essla/,*.c spmm/*.c spgemm/*.c spamm/goal.c $(call if_real,spamm/*.c)))))
MAT_LIBS    := -ldl $(if $(PETSC_HAS_CUDA),$(filter -L% -Wl% -lcudart,$(call petsc_variable,cudalib)))

$(MAT_OBJECTS): override CC = $(PETSC_CC)
$(MAT_OBJECTS): LOCAL_FLAGS += $(PETSC_CFLAGS)

$(BUILD)/libessla.so.$(VERSION): $(MAT_OBJECTS)
