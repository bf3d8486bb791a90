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

CXX_HOSTS = $(addprefix $(O)/test/host/,cxx_exceptions cxx_host cxx_streams)
$(CXX_HOSTS): %: %.o $(O)/libweft.a
	$(LINK) -lstdc++

$(O)/test/host/cxx_streams_static: $(O)/test/host/cxx_streams.o $(O)/libweft.a
	$(LINK) -l:libstdc++.a -lm

$(O)/test/host/cxx_exceptions_shared: $(O)/test/host/cxx_exceptions.o $(O)/$(SHARED)
	$(LINK) $(O)/$(SHARED) -lstdc++

test-programs: $(if $(shell command -v $(CXX)),$(CXX_HOSTS) \
	$(addprefix $(O)/test/host/,cxx_exceptions_shared cxx_streams_static))

PLUGIN = $(CC) -Iinclude -shared -fPIC -DVERSION=$* -o $@ $<

$(O)/test/host/plugin_%.so: test/host/plugin.c
	@mkdir -p $(@D)
	$(PLUGIN) -Wl,--build-id

$(O)/test/host/bare_plugin_%.so: test/host/plugin.c
	@mkdir -p $(@D)
	$(PLUGIN) -Wl,--build-id=none

$(O)/test/host/plugins_test: \
	$(foreach name,plugin_1 plugin_2 bare_plugin_1 bare_plugin_2,$(O)/test/host/$(name).so)

$(O)/test/host/module_%.so: test/host/module.c include/weft.h
	@mkdir -p $(@D)
	$(PLUGIN) -g -pthread

# Only the shared library finds the loader in the build directory.
$(O)/test/host/load_test: WEFT_FOR_TEST = $(O)/$(LOADER)
$(O)/test/host/load_test: private EXTRA_LIBS = $(O)/$(SHARED) -Wl,-rpath,'$$ORIGIN/../..'
$(O)/test/host/load_test: $(O)/test/host/module_1.so $(O)/test/host/module_2.so

# ThreadSanitizer checks the caller's side.  It stops checking in the child of a threaded process.
# Its own memory breaks the limit in one of kept_test's, so of those only the threaded ones run.
THREADED_TESTS = $(patsubst %,$(B)/tsan/test/%_test,host/threads engine/call engine/ask)
THREADED_KEPT_TESTS = $(shell awk -F '[()]' '/^START_TEST/ { name = $$2 } /^END_TEST/ { name = "" } \
	/pthread_create/ { print name }' test/engine/kept_test.c | uniq)
.PHONY: check-threads
check-threads: export TSAN_OPTIONS = halt_on_error=1 die_after_fork=0 \
	suppressions="$(CURDIR)/test/host/threads.supp"
check-threads:
	@$(MAKE) --no-print-directory O=$(B)/tsan SANITIZE=thread $(THREADED_TESTS) \
	    $(B)/tsan/test/engine/kept_test
	@sh test/run.sh $(THREADED_TESTS)
	@set -e; for name in $(THREADED_KEPT_TESTS); do $(B)/tsan/test/engine/kept_test $$name; done

tidy/test/host/module.c: TIDY_FLAGS += -DVERSION=1
