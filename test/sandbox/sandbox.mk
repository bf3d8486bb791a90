# The fixture stands between the library and syscall(2), to play an older kernel.

SANDBOX_TESTS = $(filter $(O)/test/sandbox/%,$(TEST_PROGRAMS))

$(SANDBOX_TESTS): $(O)/test/sandbox/fixture.o
$(SANDBOX_TESTS): EXTRA_LIBS = -Wl,--wrap=syscall $(ZLIB_LIBS)
$(O)/test/sandbox/guards_test: $(O)/test/sandbox/attempts.o
$(patsubst %,$(O)/test/sandbox/%_test,cgroup hostile): $(O)/test/sandbox/misdeeds.o
$(patsubst %,$(O)/test/sandbox/%_test,cgroup limits mounts watching): $(O)/test/sandbox/hogs.o

ifdef HAVE_ZLIB
$(O)/test/sandbox/ordinary_test.o tidy/test/sandbox/ordinary_test.c: \
	ALL_CPPFLAGS += -DHAVE_ZLIB $(ZLIB_CFLAGS)
endif
