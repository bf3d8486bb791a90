# A wide choice of Debian's programs, each inside the sandbox and outside.
. "$(dirname "$0")/../cmd/programs.sh"

# there_and_back PROGRAM SUFFIX
there_and_back() {
	compare "$1" <<-E
		$1 -q -k tree/text tree/private; rm tree/text; $1 -q -d tree/text.$2
	E
}

with_bzip2() { there_and_back bzip2 bz2; }
with_xz() { there_and_back xz xz; }
with_zstd() { there_and_back zstd zst; }

with_zip() {
	compare zip unzip <<-'E'
		zip -qry a.varies.zip tree; zip -qd a.varies.zip tree/text; unzip -q a.varies.zip -d copy
	E
}

with_7zip() {
	compare 7zz <<-'E'
		7zz a -snl a.varies.7z tree >/dev/null; 7zz x -ocopy a.varies.7z >/dev/null
	E
}

with_cpio() {
	compare cpio <<-'E'
		find tree -depth | cpio -o -H newc >a.varies; mkdir copy; cd copy; cpio -idm <../a.varies
	E
}

with_bsdtar() {
	compare bsdtar <<-'E'
		bsdtar -caf a.varies.tgz tree; mkdir copy; bsdtar -xpf a.varies.tgz -C copy
	E
}

with_dpkg() {
	compare dpkg-deb <<-'E'
		mkdir tree/DEBIAN
		printf '%s: 1a\n' Package Version Architecture Maintainer Description >tree/DEBIAN/control
		SOURCE_DATE_EPOCH=1 dpkg-deb --root-owner-group -b tree a.deb; dpkg-deb -c a.deb
	E
}

with_patch() {
	compare diff patch <<-'E'
		sed s/7/seven/ tree/text | diff -u tree/text - | patch -b tree/text
	E
}

with_ed() {
	compare ed <<-'E'
		printf '2,5d\nw\nq\n' | ed tree/text
	E
}

with_vim() {
	compare vim.tiny <<-'E'
		vim.tiny -es -c 'set backup backupcopy=no' -c %s/ran/edited/ -c wq tree/sub/tool
	E
}

with_awk() {
	compare gawk <<-'E'
		gawk -i inplace '{ print NR, $0 }' tree/text tree/sub/tool
	E
}

with_rsync() {
	compare rsync <<-'E'
		rsync -a tree/ copy; rm tree/text; rsync -ai --delete tree/ copy
	E
}

with_git() {
	compare git <<-'E'
		export GIT_DIR=$PWD/git.varies GIT_WORK_TREE=$PWD GIT_CONFIG_NOSYSTEM=1
		export GIT_AUTHOR_DATE='1000000000 +0000' GIT_COMMITTER_DATE='1000000000 +0000'
		git init -q -b main; git config user.name A; git config user.email a@example.org
		git add tree; git commit -m First; rm -r tree; git checkout -q .; git gc -q; git fsck
		unset GIT_DIR GIT_WORK_TREE; git clone -q --no-local git.varies clone
		git -C clone log --stat; rm -rf clone/.git
	E
}

with_make() {
	compare make c++ ar strip <<-'E'
		echo 'int f() { return 0; }' >f.cc; echo 'int f(); int main() { return f(); }' >m.cc
		printf 'm: m.o f.a\n\tc++ -o $@ $^\n\tstrip $@\nf.a: f.o\n\tar rcs $@ $^\n' >Makefile
		make -s -j2; ./m; make; touch -d 2000-01-01 m; make -t
	E
}

with_cmake() {
	compare cmake ninja cc <<-'E'
		echo 'int main(void) { return 0; }' >m.c
		printf '%s\n' 'cmake_minimum_required(VERSION 3.13)' 'project(m C)' \
		    'add_executable(m m.c)' 'install(TARGETS m)' 'install(DIRECTORY tree TYPE DATA)' \
		    >CMakeLists.txt
		cmake -G Ninja -B build -DCMAKE_INSTALL_PREFIX=$PWD/root >/dev/null
		ninja -C build install >/dev/null; root/bin/m; rm -r build; touch root/bin/m
	E
}

with_autoconf() {
	compare autoconf cc <<-'E'
		printf '%s\n' 'AC_INIT(m, 1)' AC_PROG_CC 'AC_CHECK_SIZEOF(long)' AC_OUTPUT >configure.ac
		autoconf; ./configure; rm -r config.log autom4te.cache
	E
}

with_python() {
	compare python3 <<-'E'
		python3 - <<P
		import getpass, mimetypes, os, shutil, subprocess, sys, tempfile, threading
		shutil.copytree("tree", "copy", symlinks=True)
		shutil.unpack_archive(shutil.make_archive("a.varies", "gztar", "tree"), "unpacked")
		with tempfile.TemporaryFile() as file: print(file.write(b"x"))
		os.sched_setaffinity(threading.get_native_id(), os.sched_getaffinity(0))
		print(getpass.getuser(), mimetypes.guess_type("a.deb"), os.cpu_count())
		print("sitecustomize" in sys.modules, subprocess.check_output("tree/sub/tool"))
		P
		python3 -m venv --without-pip venv; venv/bin/python -c 'print(1)'
	E
}

with_perl() {
	compare perl <<-'E'
		perl -i.old -pe s/1/one/ tree/text tree/sub/tool
		perl -MFile::Copy=cp -MFile::Temp=tempfile -e 'cp "tree/private", "copy" or die;
		    utime 1, 2, "copy" or die; tempfile(UNLINK => 1); print scalar getpwuid $<'
	E
}

with_ruby() {
	compare ruby <<-'E'
		ruby -rfileutils -rtempfile -e 'FileUtils.cp_r "tree", "copy", preserve: true
		    Tempfile.create { |f| p f.write "x" }; IO.copy_stream "tree/text", STDOUT'
	E
}

with_node() {
	compare node <<-'E'
		node -e 'fs.copyFileSync("tree/sub/tool", "tool"); fs.utimesSync("tool", 1, 2);
		    fs.cpSync("tree", "copy", { recursive: true, preserveTimestamps: true });
		    console.log(child_process.execSync("./tool").toString(), os.userInfo().username,
		        os.totalmem())'
	E
}

with_java() {
	compare java javac jar <<-'E'
		cat >A.java <<J
		import java.nio.file.*;
		class A { public static void main(String[] a) throws Exception {
		    Files.copy(Path.of("tree/sub/tool"), Path.of("tool"), StandardCopyOption.COPY_ATTRIBUTES,
		        StandardCopyOption.REPLACE_EXISTING);
		    java.util.logging.Logger.getGlobal().fine(java.util.UUID.randomUUID().toString());
		    System.out.println(System.getProperty("user.name") + javax.crypto.Cipher.getInstance("AES")
		        .getAlgorithm() + new ProcessBuilder("./tool").inheritIO().start().waitFor()); } }
		J
		java A.java; javac A.java; jar cfe a.varies.jar A A.class; java -jar a.varies.jar
	E
}

with_sqlite() {
	compare sqlite3 <<-'E'
		sqlite3 -init /dev/null a.varies 'pragma journal_mode = wal; create table t(n)' \
		    '.import tree/text t' 'vacuum; select sum(n) from t' '.backup b.varies'
	E
}

with_openssl() {
	compare openssl <<-'E'
		openssl genpkey -algorithm ed25519 -out key.varies; openssl dgst -sha256 tree/text
		openssl req -x509 -key key.varies -subj /CN=a -out certificate.varies
	E
}

with_imagemagick() {
	compare convert mogrify <<-'E'
		convert -list policy; convert -size 90x30 label:Text a.ppm; mogrify -resize 50% a.ppm
	E
}

with_documents() {
	compare groff ps2pdf pdftoppm <<-'E'
		echo 'Some text' | groff | ps2pdf -dEmbedAllFonts=false - a.varies
		pdffonts -subst a.varies; pdftotext a.varies -; pdftoppm -r 40 a.varies page
	E
}

suite with_bzip2 with_xz with_zstd with_zip with_7zip with_cpio with_bsdtar with_dpkg with_patch \
    with_ed with_vim with_awk with_rsync with_git with_make with_cmake with_autoconf with_python \
    with_perl with_ruby with_node with_java with_sqlite with_openssl with_imagemagick with_documents
