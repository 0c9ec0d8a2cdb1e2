# Finds PETSc, and defines PETSC_CC, PETSC_CFLAGS, PETSC_LIBS and PETSC_HAS_CUDA.
PETSC_PC       := $(if $(PETSC_DIR),$(PETSC_DIR)/$(PETSC_ARCH)/lib/pkgconfig/PETSc.pc,PETSc)
PETSC_CFLAGS   := $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(PETSC_PC)))
PETSC_LIBS     := $(shell pkg-config --libs $(PETSC_PC)) -Wl,-rpath,$(shell pkg-config --variable=libdir $(PETSC_PC))
PETSC_CC       := $(shell pkg-config --variable=ccompiler $(PETSC_PC))
PETSC_HAS_CUDA := $(if $(shell pkg-config --variable=cudacompiler $(PETSC_PC)),1)
