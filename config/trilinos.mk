# What uses the Tpetra adapter: an example, a test and a benchmark. The defaults are Debian's. TRILINOS=0 leaves them out.
TRILINOS_INCLUDE ?= /usr/include/trilinos
TRILINOS_LIBS    ?= $(addprefix -ltrilinos_,belostpetra belos tpetra tpetraclassic kokkoskernels teuchoskokkoscomm teuchoskokkoscompat \
                      teuchosnumerics teuchoscomm teuchosparameterlist teuchoscore kokkoscontainers kokkoscore)
TRILINOS_CXX     ?= mpicxx
TRILINOS_MPIEXEC ?= mpiexec
TRILINOS         ?= $(if $(wildcard $(TRILINOS_INCLUDE)/BelosTpetraAdapter.hpp),1,0)
CXXFLAGS         ?= -O2

CXX_SOURCES       := $(wildcard */trilinos/*.cpp)
CXX_FLAGS          = -std=c++17 -Iinclude -isystem $(TRILINOS_INCLUDE) -DOMPI_SKIP_MPICXX $(WARNINGS)
TRILINOS_PROGRAMS := $(BUILD)/examples/belos $(BUILD)/tests/tpetra $(BUILD)/essla-bench-tpetra

$(BUILD)/obj/%.o: %.cpp $(BUILD)/settings
	@mkdir -p $(@D)
	$(TRILINOS_CXX) $(CXX_FLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/examples/belos: $(call objects,examples/trilinos/belos.cpp)
$(BUILD)/tests/tpetra: $(call objects,tests/trilinos/operator.cpp)
$(BUILD)/essla-bench-tpetra: $(call objects,bench/trilinos/main.cpp) $(FAMILY_OBJECTS)

$(TRILINOS_PROGRAMS): $(BUILD)/libessla-core.so
	@mkdir -p $(@D)
	$(TRILINOS_CXX) $(LDFLAGS) $(filter %.o,$^) -L$(BUILD) -lessla-core -Wl,-rpath,'$$ORIGIN:$$ORIGIN/..' $(TRILINOS_LIBS) $(FAMILY_LIBS) -o $@

.PHONY: trilinos bench-trilinos
trilinos: $(TRILINOS_PROGRAMS)
test-programs: $(if $(filter 1,$(TRILINOS)),$(TRILINOS_PROGRAMS))

bench-trilinos: $(BUILD)/essla-bench-tpetra
	for ranks in 1 $(BENCH_CORES); do \
	  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 $(TRILINOS_MPIEXEC) -n $$ranks $< $(addprefix --matrices=,$(BENCH_MATRICES)) || exit; \
	done
