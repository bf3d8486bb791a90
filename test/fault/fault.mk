# "make sweep" fails each call at hit after hit, in every scenario; the suite, at its first hit.
FAULT_PROGRAMS = $(call programs,test/fault/*_test.c)
FAULT_OBJECTS = $(filter-out %_test.o,$(call objects,test/fault/*.c))
STAND_INS = $(call objects,test/fault/calls.c test/fault/fortified.c)

# A stand-in tells its callers apart by their addresses, and nm has to be able to read its name.
$(STAND_INS): ALL_CFLAGS += -fno-lto

$(O)/test/fault/libweft.o: $(O)/libweft.o $(STAND_INS) test/fault/imports.sh
	sh test/fault/imports.sh $< | sed 's/ / faulty_/' >$@.all
	nm $(STAND_INS) | grep -o 'faulty_.*' | grep -wFf - $@.all >$@.renames
	$(OBJCOPY) --redefine-syms=$@.renames $< $@

$(FAULT_PROGRAMS): %: %.o $(FAULT_OBJECTS) $(TEST_SUPPORT) $(O)/test/fault/libweft.o
	$(LINK) $(CHECK_LIBS)

$(O)/test/fault/engine_test: $(O)/$(LOADER) $(O)/test/host/module_1.so

.PHONY: sweep
sweep: $(FAULT_PROGRAMS)
	@WEFT_SWEEP=full CK_TIMEOUT_MULTIPLIER=60 sh test/run.sh $^
