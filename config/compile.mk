# Flags and the rule that every C file shares. A directory adds its own flags through LOCAL_FLAGS.
CFLAGS   ?= $(if $(SANITIZE),-O1 -g1,-O3 -g)
WARNINGS  = -Wall -Wextra -Wshadow $(if $(WERROR),-Werror)
C_FLAGS   = -std=c11 -D_GNU_SOURCE -fPIC -fvisibility=hidden -fopenmp -Iinclude -Isrc $(WARNINGS)

ifdef SANITIZE
SANITIZERS       := -fsanitize=address,undefined -fno-sanitize-recover=all
override CFLAGS  += $(SANITIZERS)
override LDFLAGS += $(SANITIZERS)
endif

objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $1))

$(BUILD)/obj/%.o: %.c $(BUILD)/settings
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) $(LOCAL_FLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
