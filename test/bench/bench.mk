# make bench runs everything; BENCH='functions cancel' picks parts, and ROUNDS sets their number.
.PHONY: bench

$(O)/test/bench/bench: $(call objects,test/bench/*.c) $(O)/libweft.a
	$(LINK)

bench: $(O)/test/bench/bench $(O)/weft
	@PATH="$(abspath $(O)):$$PATH" ROUNDS=$(ROUNDS) $< $(BENCH)

test-programs: $(O)/test/bench/bench
