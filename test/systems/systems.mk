# The suite on other systems.  Each target honours TESTS, as check does.
#
#	check-clang	built by clang, with warnings as errors
#	check-container	with the system calls refused that Docker's default profile refuses
#	check-old-container	also without Landlock, openat2 and close_range
#	check-qemu	on Debian's stock kernel, or on the kernel package that KERNEL_DEB names
#	check-user	as the user nobody, for those who build as root

.PHONY: check-clang check-container check-old-container check-qemu check-user

# For a make that inherits no environment and may write nothing.
CHECK_AS_BUILT = make -s -o test-programs check O='$(O)' CC='$(CC)' SANITIZE='$(SANITIZE)' \
	TESTS='$(TESTS)'

check-clang:
	@command -v clang >/dev/null || { echo 'clang is missing: install clang' >&2; exit 1; }
	@$(MAKE) --no-print-directory O=build/clang CC=clang WERROR=1 check

$(O)/test/systems/container.o: INCLUDES = $(SECCOMP_CFLAGS)
$(O)/test/systems/container: $(O)/test/systems/container.o
	$(LINK)

check-container check-old-container: test-programs $(O)/test/systems/container
	@MAKEFLAGS= $(O)/test/systems/container $(if $(findstring old,$@),-o) $(CHECK_AS_BUILT)

check-qemu: test-programs
	@KERNEL_DEB='$(KERNEL_DEB)' sh test/systems/qemu.sh build/qemu $(CHECK_AS_BUILT)

AS_NOBODY = setpriv --reuid=nobody --regid="$$(id -g nobody)" --clear-groups --reset-env

check-user: test-programs
	@[ "$$(id -u)" = 0 ] || { echo 'Only root can change user: run "make check"' >&2; exit 1; }
	@$(AS_NOBODY) test -x '$(abspath $(O))/weft' || \
	    { echo 'The user nobody cannot reach $(CURDIR): build elsewhere' >&2; exit 1; }
	@$(AS_NOBODY) $(CHECK_AS_BUILT)
