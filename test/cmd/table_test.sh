# Tables: --header and --csv.
. "$(dirname "$0")/common.sh"

SHOW='<%s>\n'

headers_name_columns_and_lists() {
	printf '\357\273\277Sample\tread count\r\nd/a.fq\t1\r\n\t\r\nd/b.fq\t2\r\n' >table
	gives 'a:1 b:2' weft -k --header : -a table echo '{sample/.}:{read count}'
	gives '1x 1y 2x 2y' weft -k --header : echo {2}{mode} :::: table ::: mode x y
	printf 'a, b\n1,2\n' | gives 21 weft --header : --colsep , echo {b}{a}
	printf 'name\na\tb\n' | gives "$(printf '<a\tb>')" weft --header : printf "$SHOW" {name}
	refuses "'read count'" weft --header : -a table echo {reads}
	gives '' weft --header : echo {name} </dev/null
	echo name | gives '' weft --header : echo {name}
}

a_row_must_match_its_header() {
	printf 'a\tb\n1\n\n2\t3\n4\t5\t6\n' >table
	exits 1 weft -k --header : echo {a}{c} :::: table ::: c x
	holds out 2x
	has err 'line 2 has 1 field, and the header has 2'
	has err 'line 5 has 3 fields'
}

saved_tables_give_the_same_jobs() {
	while IFS= read -r table; do
		printf "$table" >table
		gives '<Rome, Italy> <1> <a "b" c> <2>' weft -k --csv --header : -a table printf "$SHOW"
		gives '1 2' weft -k --csv --header : echo {size} <table
	done <<'END'
name,size\n"Rome, Italy",1\n"a ""b""\nc",2\n
\357\273\277"Name","SIZE"\r\n"Rome, Italy","1"\r\n"a ""b""\r\nc","2"
name,size\r"Rome, Italy",1\r"a ""b""\rc",2\r
name;size\nRome, Italy;1\n"a ""b""\nc";2\n
name\tsize\nRome, Italy\t1\n"a ""b""\nc"\t2\n
sep=|\nname|size\nRome, Italy|1\n"a ""b""\nc"|2\n
\nname,size\n,\n"Rome, Italy",1\n\n"a ""b""\nc",2\n,\n,\n
Cities\nname,size\n"Rome, Italy",1\n"a ""b""\nc",2\n
Cities, 2026;\n;\nname;size\nRome, Italy;1\n"a ""b""\nc";2\n
Cities,,,\n,,,\nname,size,,\n"Rome, Italy",1,,\n"a ""b""\nc",2,,\n
name,size\n"Rome, Italy",1,\n"a ""b""\nc",2,\n
name , size\n "Rome, Italy" , 1\n"a ""b""\nc", 2 \n
END
}

the_separator_is_found_or_asked_for() {
	printf 'name;price\na;1,5\nb;2,5\n' | gives '1,5 2,5' weft -k --csv --header : echo {price}
	printf 'a;1,5\nb;2,5\n' >table
	refuses "by ',' or by ';'; say which with --colsep" weft --csv -a table echo
	gives 'a b' weft -k --csv --colsep ';' -a table echo {1}
	printf 'name\na\nb;c\n' | gives 'a b;c' weft -k --csv --header : echo {name}
	refuses 'single ASCII character' weft --csv --colsep '\s+' echo
}

a_header_may_leave_columns_unnamed() {
	printf ',a\n0,x\n1,y\n' | gives '0x 1y' weft -k --csv --header : echo {1}{a}
	printf 'a,b,\n1,2,x\n3,4,y\n' | gives '1x 3y' weft -k --csv --header : echo {a}{3}
}

the_names_in_the_command_find_the_header() {
	printf 'Guests\n\nName\nann\nbob\n' | gives 'ann bob' weft -k --csv --header : echo {name}
	printf 'Saved,today\na,b\n1,2\n' | gives 2 weft --csv --header : echo {b/}
	printf 'a,,\n1,2,3\n4,5,6\n' | gives '1 4' weft -k --csv --header : echo {a}
	printf 'In,,Out,,\na,b,c,d,e\n1,2,3,4,5\n' | gives 5 weft --csv --header : echo {5}
	printf 'a,b\n1,a\n2,b\n' | gives '1/2 2/2' weft -k --plus --csv --header : echo {a}/{##}
}

fields_keep_their_text() {
	gives '<5" disk> < b > <$(c)>' weft --csv printf "$SHOW" ::: '5" disk," b ",$(c)'
	gives '< a > <b>' weft --csv --trim n printf "$SHOW" ::: ' a ,b'
	printf 'caf\351,\n' | gives "$(printf '<caf\351> <>')" weft --csv printf "$SHOW"
}

a_bad_row_fails_alone() {
	printf 'a,b\n"1\n1",2\n3\n4,5,6\n"7"x,8\nSmith, J,\n9,10\n' >table
	exits 1 weft -k --csv --header : -a table echo {b}
	holds out '2 10'
	has err "'3': never started: line 4 has 1 field, and the header has 2"
	has err 'line 5 has 3 fields'
	has err 'line 6 has text after a closing quote'
	has err 'line 7 has 3 fields'
	printf 'Title\n1,2\n3,4\n' | exits 1 weft -k -X --csv printf '%s\n'
	holds out '1 2 3 4'
	has err 'line 1 has 1 field, and the table has 2'
}

an_open_quote_ends_the_reading() {
	for rest in '"3,4\n5,6\n' '"3,4\n5,"6"\n7,8\n'; do
		printf "1,2\n$rest" | exits 2 weft --csv echo {2}
		holds out 2
		has err 'line 2: a quoted field is not closed'
	done
	printf '\377\376a\0\t\0b\0\r\0\n\0' | refuses UTF-16 weft --csv echo
}

rows_are_read_as_they_come() {
	{
		printf 'a,b\n1,2\n3,4\n'
		eventually has_lines seen 2
		echo 5,6
	} | weft -k --csv --header : echo {b} >seen
	holds seen '2 4 6'
}

a_table_saved_again_resumes() {
	printf 'a,b\n1,x\n2\n3,z\n' >table
	exits 1 weft -k --csv --header : --joblog log -a table echo {b}
	printf 'Title;\r\nA;B\r\n1;x\r\n2;y\r\n3;z\r\n' >table
	gives y weft --csv --header : --joblog log --resume -a table echo {b}
	refuses different weft --header : --joblog log --resume echo {b} ::: b 1
}

gnu_parallel_agrees() {
	printf 'f\tn\nd/a.x\t1\nd/b.y\t2\n' >in
	like_parallel --header : echo {f/.} {n} {f//}
	like_parallel --header : echo {b}{a} ::: a 1 2 ::: b x y
	perl -MText::CSV -e 1 2>/dev/null || skip 'GNU parallel has no Text::CSV'
	printf 'a,b\n"1,5","x ""y"""\n"two\nlines",z\n' >in
	like_parallel --csv echo {2}-{1}
}

later_sections_are_no_samples() {
	while IFS= read -r table; do
		printf "$table" >table
		gives 'a b' weft -k --csv --header : -a table echo {id}
		gives 'a b' weft -k --csv --header : -a table echo {1}
	done <<'END'
[Data]\nid,lane\na,1\nb,2\n[More]\nkey,value\nc,3\n
[Header],,\nDate,today,\n,,\n[Data],,\nid,lane,\na,1,\nb,2,\n,,\n[More],,\nk,v,w\nc,3,4\nd,5,6\ne,7,8\n
[Data]\nid\na\nb\n\n[More]\nkey\nc\n
id,lane\na,1\nid,lane\nb,2\n
END
	while IFS='|' read -r heading table; do
		printf "$table" >table
		exits 2 weft -k --csv --header : -a table echo {id}
		holds out 'a b'
		has err "add -E '$heading'"
		gives 'a b' weft -k --csv --header : -E "$heading" -a table echo {id}
	done <<'END'
[More]|[Data]\nid,lane\na,1\nb,2\n[More]\nid,x,y\nc,3,4\nd,5,6\ne,7,8\n
[More]|id,lane\na,1\nb,2\n[More],\nkey,value\nc,3\n
Total|id,path,n\na,x,1\nb,y,2\nTotal,,3\n
Controls|id,lane\na,1\nb,2\n,\nControls,\nkey,value\nc,3\n
END
	printf 'id\tlane\na\t1\n[More]\nc\t3\n' | exits 2 weft --header : echo {id}
	holds out a
	printf 'id,path,note\ntotal,1.fq,\nb,2.fq,\n' | gives 'total b' weft -k --csv --header : echo {id}
	printf 'id,n,organ\ntotal,,肝臓\n' | gives total weft --csv --header : echo {id}
	printf 'id,n,sum\na,,1\nTotal,,1.2E+11\n' | exits 2 weft --csv --header : echo {id}
	printf 'id,note\n[::1],\n,\nb,\n' | gives '[::1] b' weft -k --csv --header : echo {id}
}

a_name_needs_its_header() {
	printf 'sample,size\na,1\n' >table
	refuses '{sample} names a column only with --header' weft --csv -a table touch {sample}
	refuses --header weft --csv -a table 'cp {1} {sample/.}.txt'
	refuses --header weft --colsep , -a table touch {sample}
	exits 0 weft --dry-run --csv -a table awk '{print}' '{print s}' '{a,b}' '${x}' '%{url}' {1}
	exits 0 weft --dry-run --colsep , -a table jq {name} {1}
	for path in '"out/{sample}.txt"' '$PWD/{sample}' '"${OUT}/{sample}"' '~/{sample}' 'ré/{sample}'; do
		refuses --header weft --csv -a table "sort {1} >$path"
	done
	while IFS= read -r script; do
		exits 0 weft --dry-run --csv -a table --shell "$script"
	done <<'END'
sed -n '/x/{p}' {1}
grep -P '\p{Lu}' {1}
jq '{name}' {1}
python3 -c 'import sys; a = sys.argv[1]; print(f"{a}")' {1}
perl -ne '$seen{key} = 1' {1}
render --format {{name}} {1}
END
	printf '"sample"\t"size"\n"a"\t"1"\n' >table
	refuses 'add --csv' weft --header : -a table echo {sample}
	gives a weft --csv --header : -a table echo {sample}
	printf 'x y\tread count\n1\t2\n' >table
	gives '{print s} {print y} 1' weft --header : -a table echo '{print s}' '{print y}' '{x y}'
	refuses 'no column is named {raed count}' weft --header : -a table echo '{raed count}'
}

a_row_has_at_most_a_million_fields() {
	head -c 999999 /dev/zero | tr '\0' , >commas
	{ printf a && cat commas && printf 'z\nb,' && cat commas && printf 'y\nc' && cat commas; } >table
	for option in --csv --colsep=,; do
		exits 1 weft -k "$option" --joblog "log$option" -a table echo {1}{-1}
		holds out 'az c'
		has err 'never started: the row has more than a million fields'
		weft --status "log$option" --failed --csv >failed || :
		exits 1 weft --csv -a failed echo {1}{-1}
		has err 'more than a million fields'
		sed 1d table >wide
		refuses 'in the header: the row has more than a million fields' \
		    weft "$option" --header : -a wide echo {1}
	done
}

suite later_sections_are_no_samples a_name_needs_its_header a_row_has_at_most_a_million_fields \
    headers_name_columns_and_lists a_row_must_match_its_header saved_tables_give_the_same_jobs \
    the_separator_is_found_or_asked_for a_header_may_leave_columns_unnamed fields_keep_their_text \
    a_bad_row_fails_alone an_open_quote_ends_the_reading rows_are_read_as_they_come \
    the_names_in_the_command_find_the_header a_table_saved_again_resumes gnu_parallel_agrees
