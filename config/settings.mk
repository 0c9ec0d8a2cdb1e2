# $(BUILD)/settings records what a build was made with, as shell assignments for tests/run.
# It is rewritten only when it would change, so that every object can depend on it.
SETTING_NAMES := CC CFLAGS SANITIZERS CUDA CUDA_ARCH MPIEXEC PETSC_PREFIX PETSC_CC PETSC_FC PETSC_CFLAGS PETSC_LIBS PETSC_HAS_CUDA PETSC_IS_COMPLEX SUPERLU_FLAGS SUPERLU_LIBS \
                 TRILINOS TRILINOS_MPIEXEC $(if $(OMPI_CC),OMPI_CC MPICH_CC)
SETTINGS      := $(foreach name,$(SETTING_NAMES),"$(name)='$(strip $($(name)))'")

$(BUILD)/settings: FORCE
	@mkdir -p $(@D)
	@printf '%s\n' $(SETTINGS) | cmp -s - $@ || printf '%s\n' $(SETTINGS) > $@

$(CORE_OBJECTS) $(CUDA_OBJECTS): $(BUILD)/settings
