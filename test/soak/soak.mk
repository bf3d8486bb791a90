# make soak [ROUNDS=20000] [SEED=1]
ROUNDS = 20000
SEED = 1

$(O)/test/soak/chaos_test: $(O)/test/fault/cast.o $(O)/test/soak/family.o

.PHONY: soak
soak: $(O)/test/soak/chaos_test
	WEFT_ROUNDS=$(ROUNDS) WEFT_SEED=$(SEED) CK_TIMEOUT_MULTIPLIER=0 $<
