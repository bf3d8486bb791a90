# The suite on other systems.  Each but the last honours TESTS, as check does.
#
#	check-clang	built by clang, with warnings as errors
#	check-container	with the system calls refused that Docker's default profile refuses
#	check-old-container	also without Landlock, openat2 and close_range
#	check-programs	many real programs, inside the sandbox and outside; it installs them
#	check-qemu	on Debian's stock kernel, or on the kernel package that KERNEL_DEB names
#	check-user	as the user nobody, for those who build as root
#
# These make a Debian root below $(ROOTS), for which they have to be run by root:
#
#	check-debian11	built and run in Debian 11, on this machine's kernel
#	check-arm64	cross-compiled, and run on Debian's kernel in QEMU
#	check-systemd	the example service and the manual's recipes, under systemd in QEMU

.PHONY: check-clang check-container check-old-container check-programs check-qemu check-user

# For a make that inherits no environment and may write nothing.
CHECK_AS_BUILT = make -s -o test-programs check TOP='$(TOP)' O='$(O)' CC='$(CC)' \
	SANITIZE='$(SANITIZE)' TESTS='$(TESTS)'

# make does not see through the call that this is a make, and would withhold its jobserver.
need = MAKEFLAGS= $(MAKE) -s setup TOP='$(TOP)' PACKAGES='$(1)'

check-clang:
	@$(call need,clang)
	@$(MAKE) --no-print-directory O=$(B)/clang CC=clang WERROR=1 check

$(O)/test/systems/profile.o: INCLUDES += $(SECCOMP_CFLAGS)
$(O)/test/systems/container: $(call objects,test/systems/*.c)
	$(LINK)

check-container check-old-container: test-programs $(O)/test/systems/container
	@MAKEFLAGS= $(O)/test/systems/container $(if $(findstring old,$@),-o) $(CHECK_AS_BUILT)

PROGRAM_PACKAGES = 7zip autoconf bzip2 cmake cpio default-jdk-headless ed fonts-urw-base35 g++ \
	gawk ghostscript git groff-base imagemagick libarchive-tools ninja-build nodejs openssl \
	patch perl poppler-utils python3-venv rsync ruby sqlite3 unzip vim-tiny xz-utils zip zstd

check-programs:
	@$(MAKE) --no-print-directory setup PACKAGES='$(PROGRAM_PACKAGES)'
	@$(MAKE) --no-print-directory $(O)/weft
	@BUILD=$(abspath $(O)) sh test/run.sh test/cmd/programs_test.sh test/systems/programs.sh

check-qemu: test-programs
	@$(call need,cpio qemu-system-x86)
	@KERNEL_DEB='$(KERNEL_DEB)' sh test/systems/qemu.sh $(B)/qemu $(CHECK_AS_BUILT)

check-user: test-programs
	@sh test/systems/user.sh '$(B)' '$(O)' -s -o test-programs check CC='$(CC)' \
	    SANITIZE='$(SANITIZE)' $(GIVEN_TESTS)

ROOTS = $(B)/roots

# --slurm on a cluster of Debian's Slurm, which root starts in private namespaces: its tests, and
# what a job costs there against a local one and against one srun a job.
.PHONY: check-slurm bench-slurm
IN_CLUSTER = BUILD=$(abspath $(O)) sh test/systems/slurm_cluster.sh $(ROOTS)/slurm

check-slurm: $(O)/weft
	@$(call need,iproute2 procps)
	@$(IN_CLUSTER) sh test/run.sh test/systems/slurm.sh

bench-slurm: $(O)/weft
	@$(call need,iproute2)
	@$(IN_CLUSTER) salloc --quiet --nodes=2 --exclusive sh test/systems/slurm_bench.sh

MAKE_ROOT = MIRROR='$(MIRROR)' sh test/systems/root.sh $(ROOTS)/$(@:check-%=%)
BOOT_ROOT = ROOT=$(ROOTS)/$(@:check-%=%) sh test/systems/qemu.sh $(ROOTS)/$(@:check-%=%).qemu
GIVEN_TESTS = $(if $(filter command,$(origin TESTS)),TESTS='$(TESTS:$(O)/%=build/%)')

.PHONY: check-debian11
check-debian11:
	@$(call need,mmdebstrap)
	@$(MAKE_ROOT) bullseye "$$(dpkg --print-architecture)" make mount $(PACKAGES)
	@unshare --mount sh test/systems/enter.sh $(ROOTS)/debian11 make -s -j"$$(nproc)" WERROR=1 \
	    check $(GIVEN_TESTS)

.PHONY: check-arm64
check-arm64:
	@$(call need,autoconf cpio g++-aarch64-linux-gnu mmdebstrap qemu-system-arm)
	@$(MAKE_ROOT) bookworm arm64 linux-image-arm64 busybox-static make mawk mount \
	    $(filter-out busybox,$(PACKAGES))
	@MAKEFLAGS="-s -j$$(nproc)" sh test/systems/cross.sh $(ROOTS)/arm64 aarch64-linux-gnu \
	    test-programs
	@ARCHITECTURE=arm64 $(BOOT_ROOT) make -s -o test-programs check CC=cc $(GIVEN_TESTS)

.PHONY: check-systemd
check-systemd: $(O)/weft $(O)/examples/service
	@$(call need,cpio mmdebstrap qemu-system-x86)
	@$(MAKE_ROOT) trixie amd64 linux-image-amd64 busybox-static dbus-user-session libbsd0 \
	    libcsv3 libjansson4 libpam-systemd libseccomp2 libxml2 passwd procps systemd
	@install $^ $(ROOTS)/systemd/usr/local/bin
	@INIT=systemd $(BOOT_ROOT) sh test/systems/systemd.sh
