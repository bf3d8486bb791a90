# make dist writes build/weft-VERSION.tar.gz from the files that git tracks, with a ready configure.
# make distcheck tries that tarball, and a clone, as a user would.

.PHONY: dist distcheck

DIST = weft-$(VERSION)

dist: $(CONFIGURE)
	git ls-files -z >build/dist-files
	install -m 755 $(CONFIGURE) build/dist-configure
	tar -c -f build/$(DIST).tar.gz -I 'gzip -9n' --owner=0 --group=0 --numeric-owner \
	    --mode=go=rX --mtime="@$$(git log -1 --format=%ct)" \
	    --transform='s,^build/dist-,,S;s,^,$(DIST)/,S' \
	    --null -T build/dist-files build/dist-configure
	rm build/dist-files build/dist-configure

distcheck: dist
	MAKE='$(MAKE)' CC='$(CC)' sh test/release/distcheck.sh build/$(DIST).tar.gz
