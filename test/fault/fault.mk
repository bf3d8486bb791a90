# "make sweep" fails each call at hit after hit, in every scenario; the suite, at its first hit.
FAULT_PROGRAMS = $(call programs,test/fault/*_test.c)
FAULT_OBJECTS = $(filter-out %_test.o,$(call objects,test/fault/*.c))

$(O)/test/fault/libweft.o: $(O)/libweft.o $(O)/test/fault/calls.o test/fault/imports.sh
	sh test/fault/imports.sh $< | sed 's/ / faulty_/' >$@.all
	nm $(O)/test/fault/calls.o | grep -o 'faulty_.*' | grep -wFf - $@.all >$@.renames
	objcopy --redefine-syms=$@.renames $< $@

$(FAULT_PROGRAMS): %: %.o $(FAULT_OBJECTS) $(TEST_SUPPORT) $(O)/test/fault/libweft.o
	$(LINK) $(CHECK_LIBS)

.PHONY: sweep
sweep: $(FAULT_PROGRAMS)
	@WEFT_SWEEP=full CK_TIMEOUT_MULTIPLIER=60 sh test/run.sh $^
