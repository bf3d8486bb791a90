# make bench runs everything; BENCH='functions cancel' picks parts, and BENCH_ROUNDS the rounds.
.PHONY: bench bench-service

$(O)/test/bench/bench: $(call objects,test/bench/*.c test/systems/profile.c) $(O)/libweft.a
	$(LINK)

DECODERS = $(if $(HAVE_STB),$(O)/test/bench/peers/decode $(O)/examples/images)

$(O)/test/bench/peers/decode.o: INCLUDES = $(STB_CFLAGS:-I%=-isystem %)
$(O)/test/bench/peers/decode: $(O)/test/bench/peers/decode.o
	$(LINK) $(STB_LIBS) -lm

$(O)/test/bench/peers/serve.o: INCLUDES = $(XML_CFLAGS:-I%=-isystem %)
$(O)/test/bench/peers/serve: EXTRA_LIBS = $(XML_LIBS)
$(O)/test/bench/peers/serve: $(O)/test/bench/peers/serve.o $(O)/libweft.a
	$(LINK)

bench-service: $(O)/examples/service $(O)/test/bench/peers/serve
	python3 test/bench/service.py $^ 5000

$(O)/test/bench/peers/spawn: $(O)/test/bench/peers/spawn.o
	$(LINK)

bench test-programs: $(O)/test/bench/peers/spawn

BENCH_PATH = $(foreach part,. examples test/bench/peers $(dir $(LOADER)),$(abspath $(O)/$(part)):)

bench: $(O)/test/bench/bench $(O)/weft $(O)/$(LOADER) $(O)/test/host/module_1.so $(DECODERS)
	@PATH="$(subst : ,:,$(BENCH_PATH))$$PATH" \
	    BENCH_MODULE='$(abspath $(O))/test/host/module_1.so' \
	    BENCH_ROUNDS=$(BENCH_ROUNDS) $< $(BENCH)

test-programs: $(O)/test/bench/bench $(DECODERS) $(if $(HAVE_XML),$(O)/test/bench/peers/serve)
