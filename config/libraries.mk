# The shared libraries' names. The major version changes only if a program linked to an earlier release would stop working.
VERSION := $(shell sed -n 's/^.define ESSLA_VERSION "\(.*\)"/\1/p' include/essla.h)
MAJOR   := $(firstword $(subst ., ,$(VERSION)))

# Both libraries hold the core, so each binds to its own copy, and a program may load the two.
SHARED_FLAGS = -shared -Wl,-soname,$(notdir $(@:.$(VERSION)=.$(MAJOR))) -Wl,--version-script=config/exports.map -Wl,-Bsymbolic-functions \
               -Wl,--no-undefined

$(BUILD)/%.so: $(BUILD)/%.so.$(VERSION)
	ln -sf $(notdir $<) $@.$(MAJOR)
	ln -sf $(notdir $<) $@
