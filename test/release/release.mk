# Releases, and builds as packagers make them.  Each target installs the packages that it needs.
#
#	dist		build/weft-VERSION.tar.gz: the files that git tracks, and a ready configure
#	check-install	installs from that tarball, in another directory, and from a clone
#	distcheck	the same, and the suite in the tarball, or those of its tests that TESTS names
#	check-hardened	the suite with Debian's full hardening and link-time optimisation
#	check-cross	builds for other processors; CROSS=s390x picks some
#	check-abi	what has changed in the interface since the last release
#	deb		Debian packages, in build/deb
#	check-deb	lintian, and those packages in a bare Debian root

.PHONY: dist check-install distcheck check-hardened check-cross check-abi deb check-deb

DIST = weft-$(VERSION)
RELEASED = bb1e663
CROSS = arm64 i386 ppc64el s390x riscv64

dist: $(CONFIGURE)
	install -D -m 755 $(CONFIGURE) $(B)/dist/configure
	git ls-files -z >$(B)/dist/files
	tar -c -f $(B)/$(DIST).tar.gz -I 'gzip -9n' --owner=0 --group=0 --numeric-owner \
	    --mode=go=rX --mtime="@$$(git log -1 --format=%ct)" --transform='s,^,$(DIST)/,S' \
	    --null -T $(B)/dist/files -C $(B)/dist configure
	rm -r $(B)/dist

# The makes of these scripts are a user's, and must not inherit this one's directories.
check-install distcheck check-hardened check-cross deb check-deb: MAKEOVERRIDES =
DISTCHECK = MAKE='$(MAKE)' CC='$(CC)' sh test/release/distcheck.sh $(B)/$(DIST).tar.gz

check-install: dist
	@$(MAKE) setup TOP=$(TOP)
	+@$(DISTCHECK)

distcheck: check-install
	+@ONLY=the_tarball_passes_the_suite \
	    TESTS='$(if $(filter command,$(origin TESTS)),$(TESTS:$(O)/%=build/%))' $(DISTCHECK)

check-hardened: $(CONFIGURE)
	@$(MAKE) setup TOP=$(TOP) PACKAGES='dpkg-dev $(PACKAGES)'
	@mkdir -p $(B)/hardened
	@cd $(B)/hardened && export DEB_BUILD_MAINT_OPTIONS='hardening=+all optimize=+lto' && \
	eval "$$(dpkg-buildflags --export=sh)" && sh '$(abspath $<)' --srcdir='$(CURDIR)' --quiet
	@$(MAKE) -C $(B)/hardened WERROR=1 check $(if $(filter command,$(origin TESTS)), \
	    TESTS='$(TESTS:$(O)/%=$(abspath $(B))/hardened/build/%)')

# One at a time, as only one apt can run.
check-cross: $(CONFIGURE)
	@set -e; for architecture in $(CROSS); do \
		MAKE='$(MAKE)' CONFIGURE='$(abspath $<)' \
		    sh test/release/cross.sh $(B)/cross/$$architecture $$architecture $(LIBRARIES); \
	done

check-abi:
	@$(MAKE) setup PACKAGES=abigail-tools
	@$(MAKE) O=$(B)/abi/new CFLAGS=-g $(B)/abi/new/$(SHARED)
	@MAKE='$(MAKE)' sh test/release/abi.sh $(RELEASED) $(B)/abi

deb:
	@$(MAKE) setup TOP=$(TOP) PACKAGES='build-essential debhelper pkgconf $(LIBRARIES)'
	@$(MAKE) setup TOP=$(TOP) PACKAGES='dh-python $(addprefix python3-,dev pip setuptools wheel)'
	@sh packaging/deb.sh $(B)/deb $(VERSION)

check-deb: deb
	@$(MAKE) setup TOP=$(TOP) PACKAGES='lintian mmdebstrap'
	@sh test/release/debcheck.sh $(B)/deb
