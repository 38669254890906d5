from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from medpc_files import CODES, VALUES, medpc_file, printout

from vending.analysis.cli import main
from vending.analysis.data.operant.codes import CodeMap
from vending.analysis.data.operant.medpc import parse_medpc
from vending.analysis.data.operant.packing import unpack
from vending.task.errors import InputError

EXAMPLES = Path(__file__).parents[2] / "examples"
EVENTS = [(4.9, 0), (4.9, 2), (5.5, 1), (15.4, 0), (16.1, 1)]  # press 0, visit 1, reward 2
NUMBERED = "press: [1]\nvisit: [2]\nreward: [3]\n"
WORDS = "press: [lever]\nvisit: [magazine]\nreward: [pellet]\n"
TABLE = "time,event\n4.9,lever\n4.9,pellet\n5.5,magazine\n9,light\n15.4,lever\n16.1,magazine\n"


def events(rat, day=0):
    times, kinds = rat.days[day].times / 1e6, rat.days[day].kinds
    return list(zip(times.tolist(), kinds.tolist(), strict=True))


def test_the_public_files(public_data, tmp_path, capsys):
    source, codes = public_data("alcala-rats"), EXAMPLES / "alcala-codes.yaml"
    main(["import", str(source), "--out", str(tmp_path), "--codes", str(codes)])
    rows = capsys.readouterr().out.splitlines()
    known = next(row for row in rows if "2018-04-27_10h43m" in row)
    assert known.split()[-3:] == ["748", "1010", "43"]
    assert [row.split()[:2] for row in rows[1:22]] == sorted(row.split()[:2] for row in rows[1:22])
    assert any("510 (23)" in row for row in rows)
    assert len(list(tmp_path.rglob("*.csv"))) == 21


@pytest.mark.parametrize(
    ("arrays", "codes"),
    [
        ({"C": [*VALUES, "0.000", "0.000"]}, CODES),
        ({"C": [*VALUES, "-987.987", "3.100"]}, CODES),
        ({"C": [v.replace(".", ",") for v in VALUES]}, CODES.replace("0.1", "0,1")),
        ({"C": [v.rstrip("0") for v in VALUES]}, CODES),
        ({"C": VALUES}, CODES.replace("[100, 110]", "100; 110").replace("C", "c").upper()),
        (
            {"C": ["49.001", "49.003", "55.002", "60.010", "60.100", "154.001", "161.002"]},
            "packing: time.code\narray: C\ntick: 0.1\npress: [001]\nvisit: 2\nreward: [3]\n",
        ),
        (
            {"C": ["490.1", "0.3", "60.2", "990.1", "70.2"]},
            "packing: time.code\narray: C\ntick: 0.01\nintervals: true\n" + NUMBERED,
        ),
        (
            {"A": ["490003.000", "490001.000", "550002.000", "1540001.000", "1610002.000"]},
            "packing: time*10000+code\narray: A\ntick: 0.1\n" + NUMBERED,
        ),
        (
            {"B": ["10004.900", "30004.900", "20005.500", "110009.000", "10015.400", "20016.100"]},
            "packing: code * 10000 + time\narray: B\ntick: 1\n" + NUMBERED,
        ),
        (
            {"A": ["4.9", "15.4", "0.0"], "G": ["5.5", "0.0", "16.1"], "D": ["4.9"], "E": []},
            "packing: separate\ntick: 1\npress: [A, E]\nvisit: [G]\nreward: [D]\n",
        ),
        (
            {"T": ["4.9", "4.9", "5.5", "15.4", "16.1", "0.0"], "E": list("132120")},
            "packing: paired\narray: T\ncode_array: E\ntick: 1\n" + NUMBERED,
        ),
    ],
)
def test_every_packing_gives_the_same_events(imported, arrays, codes):
    _, (rat,) = imported({"!2017": medpc_file(printout(arrays))}, codes)
    assert events(rat) == EVENTS
    assert (rat.name, rat.group, rat.days[0].session) == ("R1", "sham", "2017-10-03T100000")


def test_appended_recordings_are_ordered_by_animal_and_date(imported):
    text = medpc_file(
        printout(subject="Ratón 1.2", date="01/02/18"),
        printout(subject="007", date="12/30/2017", start="14:00:00"),
        "\\a comment: with a colon\r\n",
        printout(subject="007", date="12/30/17", start=" 9:05:00"),
        printout(subject="Ratón 1.2", date="12/31/17"),
        printout(subject="0", box=3),
    )
    counts, _ = imported({"all": text.encode("cp1252"), "notes.txt": "fed at noon"}, CODES)
    assert counts[["animal", "session"]].to_numpy().tolist() == [
        ["007", "2017-12-30T090500"],
        ["007", "2017-12-30T140000"],
        ["Raton-1-2", "2017-12-31T100000"],
        ["Raton-1-2", "2018-01-02T100000"],
        ["box-3", "2017-10-03T100000"],
    ]
    assert set(counts["ignored"]) == {"500 (1), 700 (1)"}


def test_a_running_clock_starts_at_the_first_event_or_the_start_code(imported):
    late = {"C": [str(Decimal(value) + 3_000_000) for value in VALUES]}
    files = {"a": medpc_file(printout(late, end="10:00:20"))}
    assert events(imported(files, CODES)[1][0])[:3] == [(0, 0), (0, 2), (0.6, 1)]
    assert events(imported(files, CODES + "start: [700]")[1][0]) == EVENTS


def test_a_table_whose_start_is_inferred_says_so(imported, caplog):
    _, (rat,) = imported({"r1.csv": "time,event\n700.5,lever\n702,magazine\n"}, WORDS)
    assert events(rat) == [(0, 0), (1.5, 1)]
    assert "the first event is at 700.5 s" in caplog.text


def test_copies_and_part_way_saves_count_once(imported):
    part = medpc_file(printout({"C": VALUES[:4]}))
    files = {"a": part, "b": medpc_file(), "b - Copy": medpc_file(printout(), printout())}
    assert [events(rat) for rat in imported(files, CODES)[1]] == [EVENTS]
    counts, _ = imported({"r1.csv": TABLE, "r1 (2).csv": TABLE}, WORDS)
    assert list(counts["animal"]) == ["r1"]


def test_the_map_can_join_two_spellings(imported):
    text = medpc_file(printout(), printout(subject="r1", date="10/04/17"))
    with pytest.raises(InputError, match="'r1' is too like 'R1'"):
        imported({"a": text}, CODES)
    (rat,) = imported({"a": text}, CODES + "animals: {r1: R1}")[1]
    assert len(rat.days) == 2


LONG = {"C": [*VALUES, "9000.100"]}


@pytest.mark.parametrize(
    ("text", "codes", "message"),
    [
        (medpc_file(), NUMBERED + CODES[:38], r"matches no event.*codes 120, 100"),
        (medpc_file(), CODES.replace("array: C", "array: D"), "matches no event"),
        (medpc_file(), CODES.replace("tick: 0.1", ""), "tick is missing"),
        (medpc_file(), CODES.replace("[120]", "[110]"), "110 is listed under two"),
        (medpc_file(), CODES.replace("visit", "vist"), "is it visit"),
        (medpc_file(), CODES.replace("time.code", "time/code"), "row 1: packing is time/code"),
        (medpc_file(), NUMBERED, "needs its packing"),
        (medpc_file()[:-4], CODES, "cut short"),
        (medpc_file(printout({"C": ["284.100"]}))[:-4], CODES, "stops at 284.1"),  # from the fuzzer
        (medpc_file().replace("   5:", "  10:"), CODES, "index 10, after 5 values"),
        (medpc_file().replace("55.120", "5.5E+01"), CODES, "row 15: array C holds 5.5E"),
        (medpc_file().replace("55.120", "-55.120"), CODES, "negative"),
        (medpc_file().replace("161.120", "16.120"), CODES, "runs backwards"),
        (medpc_file(printout(date="25/03/17")), CODES, "dates: day/month/year"),
        (medpc_file(printout(LONG, end="10:16:00")), CODES.replace("0.1", "1"), "Check the tick"),
        (medpc_file(printout({"C": ["1.100", "900000.100"]})), CODES, "limit is 24 hours"),
        (medpc_file(printout(), printout({"C": ["3.100"]}, box=2)), CODES, "but they differ"),
        (
            medpc_file(
                printout(LONG, end="10:16:00"), printout(start="10:00:09", end="10:01:00", box=2)
            ),
            CODES,
            "two sessions at once",
        ),
        (medpc_file(printout(), printout().replace("Start Date", "Start Dat")), CODES, "twice"),
        (TABLE.replace("15.4", "1.54E+01"), WORDS, "row 6: time is 1.54E"),
        (TABLE + TABLE[11:], WORDS, "needs the columns animal and day"),
        ("date,time,event\n03/10/2017,1,lever\n", WORDS, "can be read in two ways"),
        ("day,time,event\ntrain 1,1,lever\ntest,1,lever\n", WORDS, "row 2: the day is train 1"),
        ("day,time,event\n2017-10-03,1,lever\n2,2,lever\n", WORDS, "row 3 has no date"),
        ("rat,time,event\na,1,lever\n,2,lever\n", WORDS, "row 3: rat is empty"),
    ],
    ids=lambda value: value if len(value) < 36 and "\n" not in value else "",
)
def test_what_would_be_misread_is_refused(imported, tmp_path, text, codes, message):
    with pytest.raises(InputError, match=message):
        imported({"a": text}, codes)
    assert not list(tmp_path.rglob("*.csv"))


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeffRat one\r\n\r\n" + TABLE.replace(",", ";").replace(".", ",").title(),
        TABLE.replace(",", "\t").replace("pellet", "ｐellet.").encode("utf-16"),
    ],
    ids=["plain", "another locale", "Unicode text"],
)
def test_event_tables(imported, table):
    counts, (rat,) = imported({"007.csv": table}, WORDS)
    assert (rat.name, events(rat), counts["ignored"][0]) == ("007", EVENTS, "light (1)")


def test_a_workbook_with_several_animals_and_days(imported, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Subject", "Day", "Group", "Time (ms)", "Code"])
    for row in [("a", 10, "x", 1500, 1), ("a", 2, "x", 2500, 2.0), ("b", 1, "y", 500, 3)]:
        book.active.append(row)
    book.save(tmp_path / "all.xlsx")
    codes = NUMBERED + "tick: 0.001\ncolumns: {time: Time (ms)}"
    _, (a, b) = imported({"all.xlsx": (tmp_path / "all.xlsx").read_bytes()}, codes)
    assert (events(a, 0), events(a, 1), events(b)) == ([(2.5, 1)], [(1.5, 0)], [(0.5, 2)])
    assert (a.group, b.group) == ("x", "y")


def test_a_table_s_dates_are_read_only_where_they_are_certain(imported):
    text = "date,time,event\n03/10/2017,1,lever\n25/09/2017,2,lever\n1-Aug-17,3.500000e+00,lever"
    counts, _ = imported({"a.csv": text}, WORDS)
    assert list(counts["session"].str[:10]) == ["2017-08-01", "2017-09-25", "2017-10-03"]


def test_what_a_spreadsheet_may_have_done_is_named(imported, caplog):
    rows = [
        f"{name},{n},{n + second},lever"
        for n, name in enumerate(["007", "7"])
        for second in range(12)
    ]
    imported({"a.csv": "\n".join(["rat,day,time,event", *rows])}, WORDS)
    assert "every time is a whole second" in caplog.text
    assert "7 resembles 007" in caplog.text


def test_a_recording_that_lacks_a_mapped_array_is_named(imported, caplog):
    text = medpc_file(printout({"A": ["1.5"], "G": ["2.5"]}), printout({"A": ["1.5"]}, subject="B"))
    imported({"a": text}, "packing: separate\ntick: 1\npress: A\nvisit: G")
    assert caplog.text.count("has no array G") == 1


STAMPS = st.lists(st.tuples(st.integers(1, 9999), st.integers(1, 999)), min_size=1, max_size=23)
PACK = {
    "time.code": "{0}.{1:03}",
    "time*10000+code": "{0}{1:04}.000",
    "code*10000+time": "{1}{0:04}.000",
}


def stamps_of(text, packing):
    codes = CodeMap(packing=packing, array="C", tick=1, press="1")
    found = parse_medpc(Path("a"), text)
    return [[(int(s.ticks), int(s.code)) for s in unpack(one, codes)] for one in found]


@given(
    st.lists(STAMPS, min_size=1, max_size=3),
    st.sampled_from(list(PACK)),
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n", " \t\r\n\\note\r\n"]),
    st.integers(0, 7),
)
def test_any_recordings_read_back_as_written(recordings, packing, line_end, padding):
    arrays = [[PACK[packing].format(*s) for s in one] + ["0.000"] * padding for one in recordings]
    text = medpc_file(*(printout({"C": values, "D": ["1.#INF"]}) for values in arrays))
    assert stamps_of(text.replace("\r\n", line_end), packing) == recordings


@given(STAMPS, st.sampled_from(list(PACK)), st.integers(1, 300))
def test_a_cut_file_never_gives_an_event_that_was_not_written(stamps, packing, lost):
    text = medpc_file(printout({"C": [PACK[packing].format(*stamp) for stamp in stamps]}))
    try:
        found = [stamp for one in stamps_of(text[:-lost], packing) for stamp in one]
    except InputError:
        return
    assert found == stamps[: len(found)]
