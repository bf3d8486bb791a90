# Rules for the tests under test/engine and test/host.

$(filter $(O)/test/engine/% $(O)/test/host/%,$(TEST_PROGRAMS)): $(O)/test/engine/fixture.o

# As most programs are linked.  Lazy binding saves registers to the stack, with whatever they hold.
$(O)/test/engine/secrecy_test: private ALL_LDFLAGS += -Wl,-z,lazy

ifdef HAVE_UV
$(O)/test/host/uv_test.o tidy/test/host/uv_test.c: ALL_CPPFLAGS += -DHAVE_UV $(UV_CFLAGS)
$(O)/test/host/uv_test: EXTRA_LIBS = $(UV_LIBS)
endif

# The C compiler's own driver, so that the sanitizers' runtime matches the library's.
$(O)/test/host/%.o: test/host/%.cc include/weft.h
	@mkdir -p $(@D)
	$(CC) -std=c++11 -Iinclude -Wall -Wextra -Wpedantic $(if $(WERROR),-Werror) \
	    $(SANITIZER_FLAGS) $(CFLAGS) -c -o $@ $<

CXX_HOSTS = $(O)/test/host/cxx_host $(O)/test/host/cxx_streams
$(CXX_HOSTS): %: %.o $(O)/libweft.a
	$(LINK) -lstdc++

$(O)/test/host/cxx_streams_static: $(O)/test/host/cxx_streams.o $(O)/libweft.a
	$(LINK) -l:libstdc++.a -lm

test-programs: $(if $(shell command -v $(CXX)),$(CXX_HOSTS) $(O)/test/host/cxx_streams_static)

# ThreadSanitizer checks the caller's side.  It stops checking in the child of a threaded process.
.PHONY: check-threads
check-threads:
	@$(MAKE) --no-print-directory O=$(B)/tsan SANITIZE=thread $(B)/tsan/test/host/threads_test
	@TSAN_OPTIONS='halt_on_error=1 die_after_fork=0' sh test/run.sh \
	    $(B)/tsan/test/host/threads_test
