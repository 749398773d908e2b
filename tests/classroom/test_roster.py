import openpyxl
import pytest

from mask_kernels.classroom._roster import Student, read_roster

CLEAN = "name,id,email\nZoë Test,007,z@example.org\nBob Test,8,b@example.org\n"
STUDENTS = [Student("Zoë Test", "007", "z@example.org"), Student("Bob Test", "8", "b@example.org")]


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "roster.csv").write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return read_roster(tmp_path / "roster.csv")

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("ë", "e\u0308").replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Students\nSpring term, room 4\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace("name,id,email", "Full Name,Student ID,E-Mail"),
        CLEAN.replace("\nZoë", "\n    Points Possible,,\nZoë"),
        CLEAN + "Total,15,\n",
        CLEAN.replace("name", "First name,Surname").replace(" Test", ",Test"),
        CLEAN.replace("name", "First name,Name").replace(" Test", ",Test"),
    ],
)
def test_a_roster_as_it_is_really_saved(read, content):
    assert read(content) == STUDENTS


@pytest.mark.parametrize("content", ['Students\nName\n"Test, Zoë"\n', "Name\nTest, Zoë\n"])
def test_one_column_of_names_keeps_its_commas(read, content):
    assert read(content) == [Student("Test, Zoë", "", "")]


@pytest.mark.parametrize("spelling", ["01007", "1007.0", "1,007", "1 007", "1.007,00"])
def test_an_id_is_the_same_however_a_spreadsheet_formats_it(spelling):
    assert Student("Bob", spelling, "").identity == "1007"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("Zoë Test,007\n", "no header"),
        ("name,id\n", "no students"),
        (CLEAN + "Total: 2,,\n", "Line 4 .* no id"),
        (CLEAN + "Eve Test,7,e@example.org\n", "Lines 2 and 4"),
        ("name\nBob\nBOB\n", "Lines 2 and 3"),
        ("name,id\nTest, Bob,8\n", "Line 2 .* more cells"),
        ('name,id\n"Zoë,7\nBob,8\n', "closing quote"),
        ("name,id\nBob,1.23457E+11\n", "Line 2 .* has rounded"),
        (CLEAN + "Eve Test,-,-\n", "Line 4 .* no id"),
        (b"\xd0\xcf\x11\xe0 an old workbook", "as .xlsx"),
        (CLEAN.encode("windows-1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        ("name\nŁukasz Dvořák\n".encode("cp1250"), "CSV UTF-8"),
        ("name\n李明\n".encode("gbk"), "CSV UTF-8"),
        pytest.param("id\n" + "\n".join(map(str, range(2001))), "limit is 2,000", id="long"),
    ],
)
def test_what_is_ambiguous_is_named(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_workbook_is_read_as_it_looks(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "roster.XLSX"
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Class")
    for row in (["Spring term"], [], ["Name", "ID", "E-mail"], ["Zoë Test", 7, "z@example.org"]):
        sheet.append(row)
    sheet.append(["Bob Test", 8.0, "b@example.org", None])
    sheet["B4"].number_format = "000"
    book.save(path)
    assert read_roster(path) == STUDENTS

    sheet["B5"] = 1234567890123456789
    book.save(path)
    with pytest.raises(ValueError, match=r"Line 5 .* has rounded"):
        read_roster(path)
    book.copy_worksheet(sheet)
    book.save(path)
    with pytest.raises(ValueError, match="sheets 'Class' and 'Class Copy'"):
        read_roster(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="cannot be read as a workbook"):
        read_roster(path)
