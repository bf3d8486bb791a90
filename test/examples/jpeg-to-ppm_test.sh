#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

convert=$BUILD/examples/jpeg-to-ppm

needs_tools() {
	[ -x "$convert" ] || skip 'libjpeg is not installed'
	command -v cjpeg >/dev/null || skip 'cjpeg is not installed'
	if weft --features | grep -Eiq '^(seccomp|landlock): no'; then
		skip 'there is no sandbox here'
	fi
}

# picture WIDTH HEIGHT [OPTION...]
picture() {
	width=$1 height=$2
	shift 2
	{
		echo "P6 $width $height 255"
		seq "$width" 9999999 | head -c $((width * height * 3))
	} | cjpeg "$@"
}

many_pictures_come_out_as_from_djpeg() {
	needs_tools
	for side in $(seq 1 9 300); do
		picture "$side" 77 >"plain$side.jpg"
	done
	picture 2000 1500 >large.jpg
	picture 640 480 -progressive >progressive.jpg
	picture 640 480 -grayscale >grey.jpg
	for shrink in 1 4; do
		"$convert" $shrink ./*.jpg
		for file in *.jpg; do
			djpeg -rgb -scale 1/$shrink "$file" | cmp - "$file.ppm"
		done
	done
}

damaged_files_spoil_no_other() {
	needs_tools
	picture 640 480 >good.jpg
	head -c 5000 good.jpg >cut.jpg
	echo text >text.jpg
	: >empty.jpg
	# The frame's header is made to claim 65,000 by 65,000 pixels.
	frame=$(LC_ALL=C grep -aboF "$(printf '\377\300')" good.jpg | head -n 1 | cut -d : -f 1)
	cp good.jpg huge.jpg
	printf '\375\350\375\350' | dd of=huge.jpg bs=1 seek=$((frame + 5)) conv=notrunc status=none
	"$convert" 1 ./*.jpg absent.jpg 2>report && fail 'it succeeded'
	same './cut.jpg: Premature end of JPEG file
./empty.jpg: Empty input file
./huge.jpg: crashed: over the output quota
./text.jpg: Not a JPEG file: starts with 0x74 0x65
absent.jpg: No such file or directory' "$(LC_ALL=C sort report)"
	same good.jpg.ppm "$(echo *.ppm)"
	djpeg good.jpg | cmp - good.jpg.ppm
}

suite many_pictures_come_out_as_from_djpeg damaged_files_spoil_no_other
