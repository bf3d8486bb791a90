#!/bin/sh
# debcheck.sh DIRECTORY: checks the Debian packages there.
. "$(dirname "$0")/../support/suite.sh"

packages=$(realpath "$1")

# The owners have yet to choose a licence.
lintian_finds_no_error() {
	lintian --allow-root --fail-on error "$packages"/*.changes
}

# The command comes first and alone, to show that it names all that it depends on.
write_trial() {
	awk -v prefix=trial/readme -f "$SOURCE/test/manual/extract.awk" "$SOURCE/README"
	grep '^	find .* | weft ' "$SOURCE/README" >trial/readme.sh
	cp "$SOURCE/test/host/module.c" "$SOURCE/test/release/loads_module.c" trial
	cat >trial/run <<-'END'
		cd /trial
		apt-get install -y ./weft_*.deb
		echo text >a.log
		sh readme.sh
		[ "$(zcat a.log.gz)" = text ]
		apt-get install -y ./libweft0_*.deb ./libweft-dev_*.deb gcc libc6-dev pkgconf
		cc readme_1.c $(pkg-config --cflags --libs weft)
		./a.out | diff readme_1.out -
		cc -static readme_1.c $(pkg-config --static --cflags --libs weft)
		./a.out | diff readme_1.out -
		cc -shared -fPIC -DVERSION=1 -o module.so module.c
		for linking in '' -static; do
			cc $linking loads_module.c $(pkg-config --static --cflags --libs weft)
			[ "$(./a.out)" = 'version 1 of x' ]
		done
		apt-get install -y ./python3-weft_*.deb
		[ "$(python3 -c 'import weft; print(weft.Executor().submit(lambda: 7).result())')" = 7 ]
		apt-get purge -y weft libweft0 libweft-dev python3-weft
		[ -z "$(find /usr -name '*weft*')" ]
	END
}

the_readme_works_in_a_bare_root() {
	mkdir trial
	cp "$packages"/*.deb trial
	write_trial
	mmdebstrap --variant=apt --format=null --customize-hook='copy-in trial /' \
	    --customize-hook='chroot "$1" sh -ex /trial/run' \
	    "$(. /etc/os-release && echo "$VERSION_CODENAME")" /dev/null ${MIRROR:+"$MIRROR"}
}

suite lintian_finds_no_error the_readme_works_in_a_bare_root
