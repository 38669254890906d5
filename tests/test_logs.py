import csv
import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vending.analysis import InputError, fit, import_morris, read_logs, recordings, simulate
from vending.analysis.outputs import staged, write_csv
from vending.task.log import Event, Header, write_log
from vending.task.log_reader import read_log
from vending.task.tables import MAX_FILE_BYTES, NoHeaderError, read_table


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return simulate("exp1", "kalman", 1, 1, tmp_path_factory.mktemp("original")).log[0]


@pytest.fixture
def log(original, tmp_path):
    return shutil.copy(original, tmp_path / original.name)


def rewrite(path, change=lambda rows: rows, encoding="utf-8", **dialect):
    rows = change(list(csv.reader(io.StringIO(path.read_text()))))
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def in_column(name, change):
    def apply(rows):
        at = rows[0].index(name)
        return [rows[0], *([*r[:at], change(r[at]), *r[at + 1 :]] for r in rows[1:])]

    return apply


events = st.builds(
    Event,
    block=st.none() | st.integers(1, 200),
    time=st.integers(0, 10**11).map(lambda us: us / 1e6),
    event=st.sampled_from(["press", "outcome", "rating", "trigger"]),
    action=st.sampled_from(["", "left", "right"]),
    outcome=st.sampled_from(["", "sweets", "null", "nan"]),
    source=st.just(""),
    scheduled=st.none(),
    note=st.just(""),
    value=st.none() | st.floats(allow_nan=False, allow_infinity=False),
    detail=st.none() | st.dictionaries(st.text(), st.text(), min_size=1),
)


@given(rows=st.lists(events), name=st.sampled_from(["007", "NA", "1e3", "a_b-c"]))
def test_round_trip(tmp_path_factory, rows, name):
    header = Header(name, "exp1", session=name, about={"text": 'ü,"\n'})
    read = read_log(write_log(tmp_path_factory.mktemp("trip"), header, rows))
    assert read.header == header
    assert set(read.events.participant) == {name}
    for event, row in zip(rows, read.events[1:-1].itertuples(), strict=True):
        assert (row.block, row.time, row.event) == (event.block or 0, event.time, event.event)
        assert (row.action, row.outcome) == (event.action, event.outcome)
        assert pd.isna(row.value) if event.value is None else row.value == event.value
        assert (json.loads(row.detail) if row.detail else None) == event.detail


def test_a_log_cut_at_any_byte_loads_up_to_its_last_whole_row(original, tmp_path):
    data, whole, path = original.read_bytes(), read_log(original).events, tmp_path / "cut.csv"
    tail = data.index(b"tail_end")
    for size in [*range(0, 1100, 3), *range(tail - 40, tail + 90), len(data) - 1]:
        path.write_bytes(data[:size])
        rows = data[:size].count(b"\n") - 1
        if rows < 1:
            with pytest.raises(NoHeaderError):
                read_log(path)
        else:
            assert read_log(path).events.time.tolist() == whole.time[:rows].tolist()


def test_an_unfinished_block_is_left_out_and_named(log):
    text = log.read_text()
    log.write_text(text[: text.rindex("tail_end")])
    (recording,) = recordings(read_logs(log))
    assert ([b.number for b in recording.blocks], recording.unfinished) == ([1, 2, 3, 4, 5], (6,))


@pytest.mark.parametrize(
    "options",
    [
        {"change": in_column("time", lambda t: t.replace(".", ",")), "delimiter": ";"},
        {"change": in_column("time", lambda t: repr(float(t))), "encoding": "utf-8-sig"},
        {"change": in_column("event", str.upper), "encoding": "utf-16", "delimiter": "\t"},
        {
            "change": lambda r: [
                ["Café study"],
                [],
                [f" {c.title()}" for c in r[0]],
                [""] * 15,
                *r[1:],
            ],
            "encoding": "cp1252",
        },
    ],
)
def test_a_resaved_log_reads_the_same(original, log, options):
    rewrite(log, **options)
    pd.testing.assert_frame_equal(read_logs(log), read_logs(original))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (in_column("participant", lambda p: str(int(p))), "row 2: participant is 1, but .* 001"),
        (in_column("time", lambda t: f"{float(t):.5f}"), "times in block 1 were rounded"),
        (in_column("time", lambda t: t.replace(".", "")), "time is .* it must be a number"),
        (in_column("time", lambda t: "1.234,5"), "row 2: time is 1.234,5; it must be a number"),
        (in_column("format_version", lambda v: "99"), "format version 99.* Upgrade"),
        (in_column("action", lambda a: a.replace("left", "up")), "action is up"),
        (lambda rows: [row[:-1] for row in rows], "the column detail is missing"),
        (in_column("event", lambda e: e.replace("press", "press.")), "event is press."),
        (lambda rows: rows + [r for r in rows if r[7] == "outcome"], "rows were added to block 1"),
        (
            lambda rows: [r for r in rows if r[7] != "block_start"],
            "block 1 has lost its block_start",
        ),
        (
            lambda rows: in_column("time", lambda t: f"{float(t):.2f}")(
                [r for r in rows if r[8] != "left"]
            ),
            "times in block 1 were rounded",
        ),
        (lambda rows: rows[1:], "header row is damaged"),
        (lambda rows: rows + rows[1:], "2 run_start rows"),
    ],
)
def test_a_damaged_log_is_refused_by_file_and_cause(log, change, message):
    rewrite(log, change)
    with pytest.raises(InputError, match=f"{log.name}.*{message}"):
        read_logs(log.parent)


def test_deleted_rows_are_reported(log):
    rewrite(log, lambda rows: [row for row in rows if row[5] != "2" or row[7] != "press"])
    assert "block 2 was edited" in read_logs(log).attrs["notes"][0]


def test_copies_and_strays_count_for_nothing(original, log, tmp_path):
    shutil.copy(log, tmp_path / "Copy of log.CSV")
    (tmp_path / "a.csv").write_bytes(log.read_bytes()[:5000])
    (tmp_path / "fits.csv").write_text("participant,session,protocol,nll\n001,,exp1,3\n")
    (tmp_path / "._log.csv").write_bytes(bytes(range(256)))
    (tmp_path / "empty.csv").touch()
    logs = read_logs(tmp_path)
    pd.testing.assert_frame_equal(logs, read_logs(original))
    assert len(logs.attrs["notes"]) == 4


def test_two_different_runs_under_one_id_are_refused(log, tmp_path):
    simulate("exp1", "kalman", 1, 2, tmp_path / "other computer")
    with pytest.raises(InputError, match=r"both hold participant 001's run 1 .* but they differ"):
        read_logs(tmp_path)


def test_pilots_stay_out_by_default(log, tmp_path):
    write_log(tmp_path, Header("p", "exp1", origin="simulation", pilot=True), [])
    assert set(read_logs(tmp_path).participant) == {"001"}
    assert set(read_logs(tmp_path, pilots=True).participant) == {"001", "p"}


def test_a_huge_file_is_refused(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 100 MB"):
        read_logs(tmp_path)


def test_the_import_keeps_every_stored_press(study_logs, study):
    presses = study_logs[study_logs.event == "press"].groupby("protocol", observed=True).size()
    assert presses["exp1"] == 27844
    assert sum(len(block.press_times) for r in study for block in r.blocks) == 27297
    assert study_logs.groupby("protocol", observed=True).participant.nunique().tolist() == [30, 19]


def test_a_broken_mat_file_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "100deg_preprocessed.mat").write_text("not MATLAB")
    with pytest.raises(InputError, match=r"100deg_preprocessed\.mat: not readable"):
        import_morris(tmp_path, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_results_never_replace_an_input_and_text_stays_text(tmp_path):
    table = pd.DataFrame({"group": ["=1+1", "control"], "t": [-1.5, 2]})
    write_csv(table, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == "group,t\n'=1+1,-1.5\ncontrol,2.0\n"
    with (
        pytest.raises(InputError, match="is an input"),
        staged(tmp_path, inputs=[tmp_path / "table.csv"]) as folder,
    ):
        (folder / "a.csv").touch()
        (folder / "table.csv").touch()
    assert [path.name for path in tmp_path.iterdir()] == ["table.csv"]


@pytest.mark.parametrize(("version", "presses", "nll"), [(1, 32, 18.201), (2, 30, 19.6)])
def test_a_log_of_each_released_format_opens_whole(version, presses, nll):
    path = Path(__file__).parent / "released" / f"format-{version}.csv"
    logs = read_logs(path, pilots=True)
    assert len(logs) == len(path.read_text().splitlines()) - 1
    assert logs.event.value_counts()[["press", "outcome", "trigger"]].tolist() == [presses, 9, 15]
    (recording,) = recordings(logs)
    assert (recording.participant, len(recording.blocks)) == ("007", 2)
    assert fit(logs, ["kalman"]).nll[0] == pytest.approx(nll, abs=0.001)


def test_the_manuals_smallest_log_opens(tmp_path):
    page = (Path(__file__).parents[1] / "docs" / "log-format.md").read_text("utf-8")
    (tmp_path / "ours.csv").write_text(page.split("```csv\n")[1].split("```")[0])
    ((block,),) = (recording.blocks for recording in recordings(read_logs(tmp_path)))
    assert (block.press_times.tolist(), block.outcome_times.tolist()) == ([3_250_000], [4_000_000])
    assert block.ratings == {("left", "juice"): 5}


def test_joined_renamed_and_reloaded_tables_keep_people_apart(original, tmp_path):
    logs = read_logs(original)
    expected = fit(logs, ["kalman"]).nll[0]
    joined = pd.concat([logs.assign(session="drug"), logs.assign(participant="B1")])
    joined.to_csv(tmp_path / "saved.csv")
    for table in (joined, pd.read_csv(tmp_path / "saved.csv", dtype={"participant": str})):
        found = fit(table, ["kalman"])[["participant", "session", "nll"]].to_numpy().tolist()
        assert found == [["001", "drug", expected], ["B1", "", expected]]
    with pytest.raises(InputError, match="2 run_start rows"):
        fit(pd.concat([logs, logs]))
    with pytest.raises(InputError, match="two runs finished block 1"):
        fit(pd.concat([logs, logs.assign(run=2)]))


def test_linked_folders_are_read(original, tmp_path, links):
    (tmp_path / "sub-001").symlink_to(original.parent)
    assert set(read_logs(tmp_path).participant) == {"001"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["niño", "Größe", "depressão", "€5", "µs"])
def test_the_promised_encodings_read(tmp_path, word, encoding):
    (tmp_path / "t.csv").write_text(f"participant,group\n001,{word}\n", encoding)
    assert read_table(tmp_path / "t.csv", ["group"]).columns["group"] == (word,)


@pytest.mark.parametrize(("word", "encoding"), [("контроль", "cp1251"), ("患者", "gbk")])
def test_another_code_page_is_refused_and_not_garbled(tmp_path, word, encoding):
    (tmp_path / "t.csv").write_text(f"participant,group\n001,{word}\n", encoding)
    with pytest.raises(InputError, match=r"t.csv, row 2: .* save it as UTF-8"):
        read_table(tmp_path / "t.csv", ["group"])
