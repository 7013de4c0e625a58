"""A file of windows reads the same however it was saved, or is refused with the cause."""

import numpy as np
import pytest
from cases import frame, seeded
from kernel_bench import Refused

IMAGE = frame(seeded(), (40, 1400), "uint16")
LIST = "1,2,30,4,1200.5,-6,7.25,20"
CLEAN = "x,y,width,height\n1,2,30,4\n1200.5,-6,7.25,20\n"
ROWS = CLEAN.partition("\n")[2]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "no header": ROWS,
    "no header, but Excel's first line": "sep=,\n" + ROWS,
    "no last line end": CLEAN.strip(),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "Windows-1252": ("Größe\n" + CLEAN).encode("cp1252"),
    "decimal commas": GERMAN,
    "decimal commas, no header": GERMAN.partition("\n")[2],
    "three decimals": GERMAN.replace("7,25", "7,250"),
    "quotes": '"x","y","w","h"\n"1","2","30","4"\n"1200,5", "-6" ,"7,25","20"\n',
    "spaces": " X , Y , W , H \n 1 ,\xa02\xa0, 30 , 4 \n1200.5, -6, 7.25, 20\n",
    "aligned columns": "x       y \t w     h\n1       2   30    4\n1200.5  -6  7.25  20  \n",
    "savetxt": "# x y w h\n1.0e+00 2.0e+00 3.0e+01 4.0e+00\n1.2005e+03 -6 7.25 20\n",
    "title": 'sep=,\n"Lenslets, 3 May",,,\nA 5" mirror\n\n' + CLEAN,
    "blank lines": "\n" + CLEAN.replace("\n", ",,\n\n,,,,,\n  \n"),
    "comments": "# by hand\n1,2,30,4\n# x y w h of the second\n1200.5,-6,7.25,20\n",
    "units": "X (px),Y [pixels],Width_px,HEIGHT / px\n" + ROWS,
    "other columns": 'name,h,w,y,x,\n"a,""b""\nc",4,30,2,1,good\n"#2",20,7.25,-6,1200.5\n',
    "from spots": "x,y,left,top,width,height\n9,9,1,2,30,4\n9,9,1200.5,-6,7.25,20\n",
    "from ImageJ": " ,X,Y,BX,BY,Width,Height\n1,9,9,1,2,30,4\n2,9,9,1200.5,-6,7.25,20\n",
    "joined files": "x,y,w,h\n1,2,30,4\ny,x,w,h\n-6,1200.5,7.25,20\n",
}

REFUSED = [
    ("", "it has no windows"),
    ("x,y,w,h\n", "it has no windows"),
    ("x1,y1,x2,y2\n1,2,3,4\n", "line 1 is not four numbers, and no line names the columns"),
    ("x (mm),y (mm),w,h\n1,2,3,4\n", "no line names the columns.*in pixels"),
    ("1,2,3,4,5\n", "line 1 is not four numbers"),
    ("title\nx,y,w,h,X\n1,2,3,4,5\n", "line 2: two columns are called x"),
    (CLEAN + "\n1,2,3\n", "line 5: height is missing; give it in column 4"),
    (CLEAN + "1,two,3,4\n", 'line 4: y: "two" is not a number'),
    ('n,x,y,w,h\n"a\nb",1,2,3,4\nc,1,2,0,4\n', "line 4: width: 0 is out of range; give 1 to"),
    (CLEAN + "1,5,2,3,4\n", "line 4: it has 5 fields, but the file has 4 columns"),
    ("x;y;w;h\n1;2;3;4\n1,200;2;3;4\n", "line 3: 1,200 may be a fraction or have a thousands"),
    ("x;y;w;h\n1.200;2;3,5;4\n", "line 2: 1.200 may be a fraction or have a thousands"),
    ('x,y,w,h\n"1,200.5",2,3,4\n', "line 2: x: .*without thousands separators"),
    ("name,x,y,w,h\n#1,1,2,3,4\n", "line 2: it may be a comment, or a window whose name"),
    (ROWS + "#DIV/0!,2,3,4\n", 'line 3: x: "#DIV/0!" is not a number'),
    ("#N/A,2,3,4\n" + ROWS, "line 1 is not four numbers"),
    ("name,x,y,w,h\na,1,2,3,4\nTotal,1,2,3,4\n", "line 3: it may be a row of totals"),
    (CLEAN + "\n" * (4 << 20), "not a file of at most 4 MiB"),
    ("PK\3\4\0\0", "not plain text"),
    ("1,1,1,1\n" * 10001, "line 10001: it is past the limit of 10,000 windows"),
    (CLEAN + "7,40,5,5\n", r"window 3 of lenslets.csv \(x=7 y=40 .*outside the frame"),
]


def measure(bench, text, name="lenslets"):
    (bench.state / "lenslets.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return bench.run(f"windows file={name}", IMAGE).image


@pytest.mark.parametrize("form", SAME)
def test_a_file_gives_the_same_table_as_the_list(bench, form):
    expected = bench.run(f"windows list={LIST}", IMAGE).image
    assert expected[:, 0].tolist() == [IMAGE[2:6, 1:31].sum(), IMAGE[:14, 1201:1208].sum()]
    np.testing.assert_array_equal(measure(bench, SAME[form]), expected)


def test_a_file_may_have_ten_thousand_windows(bench):
    text = "".join(f"{x},{y},1,1\n" for y in range(10) for x in range(1000))
    np.testing.assert_array_equal(measure(bench, text)[:, 0], IMAGE[:10, :1000].ravel())


@pytest.mark.parametrize(("text", "cause"), REFUSED, ids=lambda text: repr(text[:30]))
def test_a_bad_file_is_refused_with_the_line_and_the_cause(bench, text, cause):
    with pytest.raises(Refused, match=cause) as refusal:
        measure(bench, text)
    assert "lenslets.csv" in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "cause"), [("other", "there is no other.csv in"), ("lenslets.csv", 'leave out ".csv"')]
)
def test_a_wrong_name_is_refused(bench, name, cause):
    with pytest.raises(Refused, match=cause):
        measure(bench, CLEAN, name)
