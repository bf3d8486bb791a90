# The tests of streams have a fixture of their own, on top of the engine's.

$(filter $(O)/test/stream/%,$(TEST_PROGRAMS)): $(O)/test/stream/fixture.o $(O)/test/engine/fixture.o
