# make bench runs everything; BENCH='functions cancel' picks parts, and BENCH_ROUNDS the rounds.
.PHONY: bench

$(O)/test/bench/bench: $(call objects,test/bench/*.c) $(O)/libweft.a
	$(LINK)

bench: $(O)/test/bench/bench $(O)/weft
	@PATH="$(abspath $(O)):$$PATH" BENCH_ROUNDS=$(BENCH_ROUNDS) $< $(BENCH)

test-programs: $(O)/test/bench/bench
