TEST_PROGRAMS += $(call if_real,$(EXAMPLES))
