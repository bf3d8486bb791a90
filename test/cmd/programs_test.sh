# Everyday programs do in the sandbox what they do outside.  "make check-programs" tries many more.
. "$(dirname "$0")/programs.sh"

archives() {
	compare tar gzip <<-'E'
		tar --sort=name -cf a.tar tree; gzip -n a.tar; touch -r tree a.tar.gz; gzip -d a.tar.gz
		mkdir copy; tar -xpf a.tar -C copy; tar -tvf a.tar
	E
}

copies() {
	compare cp install <<-'E'
		cp -a tree copy; cp -p tree/private one; install -D -p -m 555 tree/sub/tool bin/tool
		bin/tool; chmod -R go= copy; touch -d 1999-12-31 two; mkfifo -m 640 fifo
		id -un; stat -c '%U %G' one
	E
}

edits() {
	compare sed sort <<-'E'
		sed -i s/1/one/ tree/text tree/sub/tool
		seq 20000 | sort -S 1k -r | cksum
		temporary=$(mktemp); echo moved >"$temporary"; mv "$temporary" moved
	E
}

compiler() {
	compare cc <<-'E'
		echo 'int puts(const char *); int main(void) { return puts("built") < 0; }' >m.c
		cc m.c -o m && ./m
	E
}

suite archives copies edits compiler
