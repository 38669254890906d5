"""Where a session starts and ends, which sessions count, and what their logs keep."""

from pathlib import Path

import pytest
from medpc_files import CODES, VALUES, medpc_file, printout

from vending.analysis import import_events, read_logs
from vending.analysis.rats import action_rates, read_rats
from vending.task.errors import InputError

MARKED = CODES + "start: 1\nend: 2\n"
SEPARATE = "packing: separate\ntick: 1\npress: A\nvisit: G\n"
WORDS = "press: lever\nvisit: magazine\n"
HALF_HOUR = {"end": "10:30:00"}


def seconds(rat):
    return [day.duration / 1e6 for day in rat.days]


@pytest.mark.parametrize(
    ("values", "end", "codes", "duration", "ended_by"),
    [
        (VALUES, "10:30:00", CODES, 1800, "header"),
        (VALUES, "10:34:00", CODES + "length: 1800", 1800, "length"),
        (VALUES, None, CODES + "length: 1800", 1800, "length"),
        (VALUES, "10:30:00", CODES + "length: {vi 60: 600, other: 900}", 600, "length"),
        (VALUES, "10:12:00", CODES + "length: 1800", 720, "header"),  # stopped early
        (["20.001", *VALUES[1:]], "10:30:00", MARKED, 1798, "header"),  # its end code is lost
        ([*VALUES, "6000.002"], "10:30:00", MARKED + "length: 900", 600, "code"),
        ([*VALUES, "18007.100"], "10:30:00", CODES, 1800.7, "header"),  # no press is cut off
        (["900000.100", "900100.100"], "10:30:00", CODES, 1800, "header"),  # a running clock
        (VALUES, None, CODES, 16.1, "last event"),
    ],
)
def test_a_quiet_end_is_part_of_the_session(
    imported, caplog, values, end, codes, duration, ended_by
):
    counts, (rat,) = imported({"a": medpc_file(printout({"C": values}, end=end))}, codes)
    assert (seconds(rat), counts["ended_by"][0]) == ([duration], ended_by)
    assert ("give their length" in caplog.text) == (ended_by == "last event")


def test_an_animal_that_stops_has_rates_of_zero(imported):
    _, rats = imported({"a": medpc_file(printout(**HALF_HOUR))}, CODES)
    assert list(action_rates(rats).query("action == 'press'")["per_minute"]) == [0.4] + [0] * 5


def test_headers_that_outlast_every_session_are_doubted(imported, caplog):
    def days(last):
        values = {"C": [*VALUES, f"{last}.100"]}
        return medpc_file(*(printout(values, date=f"10/0{n}/17", **HALF_HOUR) for n in (1, 2, 3)))

    imported({"a": days(17900)}, CODES)
    assert "quiet" not in caplog.text
    imported({"a": days(15600)}, CODES)
    assert "Every session of VI 60 is quiet for 4.0 min" in caplog.text


def test_only_what_lies_between_the_marks_counts(imported, caplog):
    values = ["10.120", "300.001", "300.100", "450.100", "900.002", "950.100"]
    _, (rat,) = imported({"a": medpc_file(printout({"C": values}, **HALF_HOUR))}, MARKED)
    assert (list(rat.days[0].times / 1e6), seconds(rat)) == ([0, 15], [60])
    assert "events outside the start and end codes: 2" in caplog.text


@pytest.mark.parametrize(
    ("usual", "silent", "codes"),
    [
        ({"C": ["0.001", *VALUES, "18000.002"]}, {"C": ["0.001", "18000.002"]}, MARKED),
        ({"C": VALUES}, {"C": ["0.700", "0.000"]}, CODES),
        ({"A": ["1.5"], "G": ["2.5"]}, {"A": ["0.0"], "G": []}, SEPARATE),
    ],
)
def test_a_day_with_no_event_counts(imported, usual, silent, codes):
    test = printout(silent, date="10/04/17", **HALF_HOUR).replace("VI 60", "Omission")
    _, (rat,) = imported({"a": medpc_file(printout(usual, **HALF_HOUR), test)}, codes)
    assert (seconds(rat), len(rat.days[-1].times)) == ([1800, 1800], 0)


def test_a_table_s_silent_days_count_and_its_missing_days_are_named(imported, caplog):
    table = "rat,day,time,event\na,1,1.5,lever\na,2,0,light\na,3,,\nb,1,2.5,lever\nb,3,1.5,magazine"
    _, (a, _) = imported({"t.csv": table}, WORDS + "length: 600")
    assert seconds(a) == [600] * 3
    assert caplog.text.count("has no rows") == 1 and "b has no rows for day-2" in caplog.text


def test_what_was_no_session_is_left_out_and_named(imported, caplog):
    text = medpc_file(
        printout(**HALF_HOUR),
        printout({"C": []}, date="10/04/17", end="10:00:07"),
        printout({"C": ["5.900"]}, date="10/05/17", **HALF_HOUR).replace("VI 60", "Tones"),
        printout({"C": []}, subject="0", **HALF_HOUR),
    )
    assert len(imported({"a": text}, CODES)[0]) == 1
    assert caplog.text.count("is left out") == 3


def test_a_part_way_save_does_not_shorten_a_quiet_session(imported):
    files = {"a": medpc_file(printout(end="10:10:00")), "ab": medpc_file(printout(**HALF_HOUR))}
    assert seconds(imported(files, CODES)[1][0]) == [1800]


TWO = {"C": ["10.100", "20.110", "20.210", "30.130", "40.200", "50.110"]}


@pytest.mark.parametrize(
    ("codes", "levers", "outcomes", "earns", "notice"),
    [
        (
            "press: {Left: [110], right: [100, 130]}\nreward: {left: 210, right: 200}",
            "right left right left",
            "210 200",
            {"left": "210", "right": "200"},
            "",
        ),
        (
            "press: [100, 110]\nreward: [200, 210]",
            "left right right",
            "210 200",
            {"left": None, "right": None},
            "two levers, 100 as left and 110 as right",
        ),
        ("press: [100, 110, 130]\nreward: 200", "left " * 4, "200", {"left": "200"}, "pooled"),
        ("press: 100\nreward: 200\nfree: 210", "left", "200 200", {"left": "200"}, ""),
    ],
)
def test_levers_and_rewards_keep_their_identity(
    imported, caplog, codes, levers, outcomes, earns, notice
):
    _, (rat,) = imported({"a": medpc_file(printout(TWO))}, CODES[:38] + codes)
    (day,) = rat.days
    assert (day.levers, day.outcomes) == (tuple(levers.split()), tuple(outcomes.split()))
    assert day.earns == earns
    assert notice in caplog.text and ("press codes" in caplog.text) == bool(notice)


def test_a_lever_in_a_column_of_its_own(imported, caplog):
    files = {"r.csv": "time,event,side\n1.5,lever,R\n2.5,lever,L\n3.5,magazine,\n"}
    imported(files, WORDS)
    assert "columns not used: side" in caplog.text
    codes = "press: {left: lever L, right: lever R}\ncolumns: {event: [event, side]}"
    assert imported(files, codes)[1][0].days[0].levers == ("right", "left")


def test_a_log_of_the_first_release_opens():
    (rat,) = read_rats(read_logs(Path(__file__).with_name("first-release.csv")))
    (day,) = rat.days
    assert list(zip(day.times / 1e6, day.kinds, strict=True)) == [(1.5, 0), (1.5, 2), (4.25, 1)]
    assert (day.levers, day.outcomes, day.earns) == (("",), ("food",), {})


def test_a_file_that_has_grown_adds_its_new_sessions(tmp_path):
    raw, codes = tmp_path / "raw", tmp_path / "raw" / "map.txt"
    raw.mkdir()
    codes.write_text(CODES)

    def run(*printouts):
        (raw / "box").write_text(medpc_file(*printouts))
        return list(import_events(raw, raw / "logs", codes)["new"])

    first, second, third = (printout(date=f"10/0{day}/17") for day in (1, 2, 3))
    assert run(first) == [True]
    assert run(first, second) == [False, True]
    before = {path: path.read_bytes() for path in raw.rglob("*.csv")}
    for changed in (first.replace("55.120", "56.120"), first.replace("sham", "lesion")):
        with pytest.raises(InputError, match=r"differs from .*box, row 4"):
            run(changed, second, third)
    assert {path: path.read_bytes() for path in raw.rglob("*.csv")} == before


def test_other_files_in_the_folder_are_left_out_and_named(imported, caplog):
    others = {
        "notes.txt": "Each has a Start Date: row.\nC: holds the events, and\nMSN: the program.",
        "readme.md": "Like so:\n" + printout(subject="example") + "and so on.",
        "weights.csv": "rat,time,grams\nR1,9:00,310,thin\n,9:05,320\n",
    }
    assert len(imported({"a": medpc_file(), **others}, CODES)[0]) == 1
    assert all(f"{name} is left out" in caplog.text for name in others)


FULL = medpc_file(printout({"A": [f"{n}.500" for n in range(10)], "G": ["1.500", "2.500"]}))
STRIPPED = "10 3 17 10 3 17 R1 0 0 1 10 0 0 10 30 0 2 1.5 2.5".replace(" ", "\n")
CLOCKS = [f"{n * 300}.100" if n % 2 else f"{n * 30}.120" for n in range(1, 12)]


@pytest.mark.parametrize(
    ("text", "codes", "message"),
    [
        (FULL.replace("9.500", "9.500\t\t17.9\t18"), SEPARATE, "row 16: there are cells beside"),
        (FULL.replace("9.500", "9.500  17.900"), SEPARATE, "cells beside array A"),
        (FULL[:-2] + "\t2.900\r\n", SEPARATE, "cells beside array G"),
        (FULL.replace(" " * 8, "\t")[:-2] + "\t\t7\r\n", SEPARATE, "cells beside array G"),
        (STRIPPED, SEPARATE, "stripped MED-PC output"),
        ("BOX: 1 SUBJECT: R1 MSN: VI\nA:\n  0: 1.5\n", SEPARATE, "condensed MED-PC output"),
        (medpc_file(printout({"C": CLOCKS})), CODES, "backwards 5 times.*one clock"),
        (medpc_file(printout({"C": ["5.002", "9.001"]})), MARKED, "end code comes before"),
        (medpc_file(), CODES + "length: 5", "the length is 5 s"),
        (medpc_file(), CODES + "length: 1e9", "limit is 24 hours"),
        (medpc_file(), CODES.replace("[200]", "{left: 200}"), "under press need sides"),
        (medpc_file(), CODES.replace("[100, 110]", "{lft: 100}"), "press has lft"),
        (medpc_file(), CODES.replace("[100, 110]", "{left: 1, right: 1}"), "1 is listed under two"),
    ],
    ids=lambda value: value if len(value) < 36 and "\n" not in value else "",
)
def test_what_would_give_wrong_events_is_refused(imported, text, codes, message):
    with pytest.raises(InputError, match=message):
        imported({"a": text}, codes)


def test_tabs_between_all_values_and_a_remark_in_the_header_change_nothing(imported):
    text = FULL.replace(" " * 8, "\t").replace("R1", "R1\t\tslow today")
    counts, _ = imported({"a": text}, SEPARATE)
    assert counts[["animal", "presses", "visits"]].to_numpy().tolist() == [["R1", 10, 2]]


def test_an_array_in_another_unit_is_doubted(imported, caplog):
    arrays = {"A": [f"{n * 150}.5" for n in range(12)], "G": [f"{n * 15}.5" for n in range(12)]}
    imported({"a": medpc_file(printout(arrays, **HALF_HOUR))}, SEPARATE)
    assert caplog.text.count("first quarter") == 1 and "visit code g never" in caplog.text


def test_named_sessions_are_ordered_by_day_and_then_as_the_table_has_them(imported):
    rows = ["10,test,1.5", "2,train,2.5", "2,probe,3.5"]
    table = "day,session,time,event\n" + "".join(f"{row},lever\n" for row in rows)
    _, (rat,) = imported({"r.csv": table}, WORDS + "length: {train: 60, probe: 10, test: 30}")
    assert [day.session for day in rat.days] == ["day-2-1", "day-2-2", "day-10"]
    assert seconds(rat) == [60, 10, 30]


@pytest.mark.parametrize(
    ("typed", "alike"), [("41", True), ("V-041", True), ("V4", False), ("F41", False)]
)
def test_a_slip_in_a_subject_is_named(imported, caplog, typed, alike):
    files = {
        "!2017-10-03_10h00m.Subject V41": medpc_file(printout(subject="V41")),
        "!2017-10-04_10h00m.Subject V41.txt": medpc_file(printout(subject=typed, date="10/04/17")),
    }
    imported(files, CODES)
    assert caplog.text.count("disagrees") == 1 and f"Subject {typed} disagrees" in caplog.text
    assert ("resembles" in caplog.text) == alike
    caplog.clear()
    assert len(imported(files, CODES + f"animals: {{{typed}: V41}}")[1]) == 1
    assert "disagrees" not in caplog.text and "resembles" not in caplog.text
