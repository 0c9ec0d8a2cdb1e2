# The matrix generators, which need no PETSc.
FAMILY_OBJECTS := $(call objects,$(wildcard bench/families/*.c))
FAMILY_LIBS    := -fopenmp -lz -lm
