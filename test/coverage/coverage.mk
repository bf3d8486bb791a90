# make coverage [TESTS=...]: runs the suite on an instrumented library, and fails below these shares.
LINES_NEEDED = 90
BRANCHES_NEEDED = 80

.PHONY: coverage
coverage:
	@command -v gcovr >/dev/null || { echo 'gcovr is missing: install gcovr' >&2; exit 1; }
	@$(MAKE) --no-print-directory O=$(B)/coverage COVERAGE=yes coverage-report

ifdef COVERAGE
COUNTERS = $(O)/test/coverage/counters.o
# These build programs of their own, without the counters' object.
UNCOUNTED = test/release/% test/manual/% test/tools/% test/host/interface_test.sh

# Each function's counters get a section, for counters.ld to gather.
$(O)/lib/%.o: CFLAGS += -O0 --coverage -fprofile-update=atomic -fdata-sections
# These counters are shared already, so the library must not notice them.
$(O)/lib/worker/counters.o: CFLAGS += -D__gcov_master=no_gcov_master -D__gcov_dump=no_gcov_dump
override LDFLAGS += --coverage -Wl,--wrap=__gcov_exit,--wrap=mmap64 \
	-Wl,-T,test/coverage/counters.ld $(COUNTERS)
$(LIB_OBJECTS): | $(COUNTERS)

.PHONY: coverage-report
coverage-report: test-programs
	@find $(O) -name '*.gcda' -delete
	@rm -f $(filter-out $(LIB_OBJECTS:.o=.gcno),$(wildcard $(O)/lib/*/*.gcno)) # of files that are gone
	@BUILD=$(abspath $(O)) GCOV_ERROR_FILE=/dev/null sh test/run.sh \
	    $(filter-out $(UNCOUNTED),$(TESTS)); passed=$$?; \
	gcovr --root . --filter lib/ $(O)/lib --print-summary --html-details $(O)/index.html \
	    --fail-under-line $(LINES_NEEDED) --fail-under-branch $(BRANCHES_NEEDED) && \
	echo "Line by line: $(O)/index.html" && exit $$passed
endif
