# make bench-applications: PETSc's tutorials, which race.py times.
APPLICATIONS := $(addprefix $(BUILD)/tutorials/,ksp/ksp/ex45 ksp/ksp/ex56 snes/ex5 snes/ex19 ts/ex13)

$(APPLICATIONS): $(BUILD)/tutorials/%: $(BUILD)/settings
	@mkdir -p $(@D)
	$(PETSC_CC) -O2 $(SANITIZERS) $(PETSC_CFLAGS) \
	  $(or $(TUTORIALS),$(error This PETSc comes without its tutorials; give its src folder in TUTORIALS))/$(*D)/tutorials/$(*F).c \
	  $(PETSC_LIBS) -lm -o $@

.PHONY: bench-applications
bench-applications: $(APPLICATIONS) $(BUILD)/libessla.so
	OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 bench/applications/race.py $(BUILD) --mpiexec '$(MPIEXEC)' --ranks $(BENCH_CORES)
