# make install, make install-core and make dist. The installed files find each other by relative paths, so the tree can be moved.
DESTINATION = "$(DESTDIR)$(PREFIX)"

fill_in = sed -e 's|@VERSION@|$(VERSION)|' -e 's|@MAJOR@|$(MAJOR)|' -e 's|@PETSC_CFLAGS@|$(call petsc_query,--cflags)|' \
              -e 's|@PETSC_LIBS@|$(PETSC_LIBS)|' -e 's|@PETSC_CC@|$(PETSC_CC)|' config/install/$(notdir $1).in > $(DESTINATION)/$1 && \
          chmod 644 $(DESTINATION)/$1

define install_library
	install $(BUILD)/$1.so.$(VERSION) $(DESTINATION)/lib
	ln -sf $1.so.$(VERSION) $(DESTINATION)/lib/$1.so.$(MAJOR)
	ln -sf $1.so.$(VERSION) $(DESTINATION)/lib/$1.so
endef

.PHONY: install install-core dist
install-core: core
	install -d $(addprefix $(DESTINATION)/,include lib/pkgconfig lib/cmake/ESSLA)
	$(call install_library,libessla-core)
	install -m 644 include/essla* $(DESTINATION)/include
	$(call fill_in,lib/pkgconfig/essla-core.pc)
	$(call fill_in,lib/cmake/ESSLA/ESSLAConfig.cmake)
	$(call fill_in,lib/cmake/ESSLA/ESSLAConfigVersion.cmake)

install: all install-core
	install -d $(DESTINATION)/bin
	$(call install_library,libessla)
	install $(BUILD)/essla $(DESTINATION)/bin
	install -m 644 include/petscessla* $(DESTINATION)/include
	$(call fill_in,lib/pkgconfig/essla.pc)
	$(call fill_in,lib/cmake/ESSLA/ESSLAPetsc.cmake)

DISTRIBUTED := .ci .clang-format .clang-tidy .ruff.toml LICENSE README.md bench config docs examples include makefile src tests

dist:
	@mkdir -p $(BUILD)
	tar --create --gzip --file $(BUILD)/essla-$(VERSION).tar.gz --transform 's|^|essla-$(VERSION)/|' --sort=name --owner=0 --group=0 \
	  --numeric-owner --exclude=__pycache__ $(DISTRIBUTED)
