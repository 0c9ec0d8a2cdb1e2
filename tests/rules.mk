# Each folder's rules.mk adds its programs to TEST_PROGRAMS. Its executable *.sh files are the tests: see tests/run.
include $(wildcard tests/*/rules.mk)

.PHONY: test test-all test-memcheck test-racecheck test-programs
test-programs: all $(TEST_PROGRAMS)

test: test-programs
	BUILD=$(BUILD) tests/run --devices "cpu cuda" $(TESTS)

test-memcheck test-racecheck: test-%: test-programs
	BUILD=$(BUILD) tests/sanitize $* $(TESTS)

test-all:
	config/test-all.sh
