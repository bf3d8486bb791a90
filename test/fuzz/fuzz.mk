# make fuzz [FUZZ_SECONDS=20] [FUZZ_TARGETS=template]
# Each *_test.c here is a libFuzzer target.  For the suite, replay.c takes libFuzzer's place.
FUZZ_SECONDS = 20
FUZZ_TARGETS = $(patsubst test/fuzz/%_test.c,%,$(wildcard test/fuzz/*_test.c))

FUZZ_OF_CMD = blocks joblog list makeflags modes separator shares sheet slurm template uplink \
	values
FUZZ_OF_LIB = direct module packed questions records trace
fuzz_programs = $(foreach name,$(1),$(O)/test/fuzz/$(name)_test $(O)/test/fuzz/$(name)_fuzzer)

$(call fuzz_programs,$(FUZZ_OF_CMD)): $(filter-out %/main.o,$(CMD_OBJECTS)) $(O)/base.a \
    $(O)/libweft.a
$(call fuzz_programs,$(FUZZ_OF_CMD)): EXTRA_LIBS = $(CMD_LIBS)
$(call fuzz_programs,$(FUZZ_OF_LIB)): $(LIB_OBJECTS)

$(O)/test/fuzz/%_fuzzer: $(O)/test/fuzz/%_test.o
	$(LINK) -fsanitize=fuzzer

$(call programs,test/fuzz/*_test.c): %: %.o $(O)/test/fuzz/replay.o $(O)/test/support/suite.o
	$(LINK) $(CHECK_LIBS)

.PHONY: fuzz
fuzz:
	@$(MAKE) --no-print-directory O=$(B)/fuzz CC=clang \
	    SANITIZE=address,undefined,fuzzer-no-link $(FUZZ_TARGETS:%=fuzz/%)

fuzz/%: $(O)/test/fuzz/%_test $(O)/test/fuzz/%_fuzzer
	@mkdir -p $(O)/corpus/$*
	$< --write-seeds $(O)/corpus/$*
	$(word 2,$^) -max_total_time=$(FUZZ_SECONDS) -max_len=16384 -timeout=10 -verbosity=0 \
	    -print_final_stats=1 -artifact_prefix=$(O)/$*- $(O)/corpus/$*
