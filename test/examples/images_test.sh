#!/bin/sh
. "$(dirname "$0")/../support/suite.sh"

images=$BUILD/examples/images

decode_samples() {
	[ -x "$images" ] || skip 'stb is not installed'
	weft --features | grep -Eiq '^(seccomp|landlock): no' && skip 'there is no sandbox here'
	ASAN_OPTIONS=$ASAN_OPTIONS:allocator_may_return_null=1 "$images" | sort >report
}

each_sample_is_reported() {
	decode_samples
	same 3 "$(grep -c '^samples/good\....: 64 x 48, mean colour 126 94 200$' report)"
	same 2 "$(grep -c '^samples/truncated\....: rejected: ' report)"
	grep -q '^samples/oversized.ppm: rejected: outofmem$' report
}

named_files_decide_the_status() {
	decode_samples
	"$images" samples/good.png samples/good.jpg >report
	same 2 "$(grep -c '64 x 48' report)"
	echo text >"$(printf 'a\033b')"
	"$images" a*b absent samples/good.png >report && fail 'it succeeded'
	grep -Fq 'a\^[b: rejected: unknown image type' report
	grep -q '^absent: cannot be opened' report
	grep -q '^samples/good.png: 64 x 48' report
}

suite each_sample_is_reported named_files_decide_the_status
