import pandas as pd
import pytest

from vending.analysis.data.participants import included, read_participants
from vending.task.errors import InputError
from vending.task.log import Header

KNOWN = ["007", "008", "P1"]


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "participants.csv"
        path.write_text(text, encoding="utf-8")
        return read_participants(path, KNOWN)

    return read


def test_logged_groups_count_without_a_table_and_a_contradiction_is_named(tmp_path):
    logged = [("007", "Sham"), ("008", "sham"), ("P1", "sham"), ("P1", "lesion")]
    headers = [Header(who, "exp1", about={"group": group}) for who, group in logged]
    table = read_participants(None, KNOWN, headers=headers)
    assert table["group"].tolist() == ["Sham", "Sham", ""]
    assert "P1 has no group, since its files give several" in table.attrs["notes"][0]
    (tmp_path / "p.csv").write_text("participant,group\n007,sham\n008,lesion\nP1,lesion")
    table = read_participants(tmp_path / "p.csv", KNOWN, headers=headers[:2])
    (note,) = table.attrs["notes"]
    assert note.startswith("008 counts as lesion") and note.endswith("logged as Sham.")


def test_a_table_from_a_spreadsheet(read):
    table = read(
        "\ufeffOur study\n Participant ;GROUP;Exclude;Reason\n"
        "007;Control;;\n\nsub-008;control. ;TRUE;moved, twice\np1;Patient;no;\n"
    )
    assert table.values.tolist() == [
        ["007", "Control", False, ""],
        ["008", "Control", True, "moved, twice"],
        ["P1", "Patient", False, ""],
    ]
    assert list(included(pd.DataFrame({"participant": KNOWN}), table).participant) == ["007", "P1"]


def test_no_table_includes_everyone():
    table = read_participants(None, KNOWN)
    assert list(table.participant) == KNOWN and not table.exclude.any()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("participant,group\n7,a\n", "row 2: participant is 7, but the logs have 007"),
        ("participant,group\n8.0,a\n", "the logs have 008"),
        ("participant,group\n007,a\nsub-007,b\n", "row 3: participant 007 is listed twice"),
        ("participant,exclude\n009,yes\n", "009 is excluded, but has no log"),
        ("participant,exclude\n007,maybe\n", "exclude is maybe"),
        ("participant,excluded\n007,yes\n", "is it exclude"),
        ("participant,group\n,a\n", "participant is empty"),
        ("id,group\n007,a\n", "participant"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_reason_without_an_exclusion_is_named(read):
    assert "008 has a reason" in read("participant,reason\n008,asleep\n").attrs["notes"][0]


def test_what_is_not_shared_is_named(read):
    notes = " ".join(read("participant,group,age\n007,a,30\n099,b,31\n").attrs["notes"])
    assert "099 has no log" in notes and "no group for 008, P1" in notes and "age" in notes


def test_bids_names_missing_values_and_remarks(read):
    table = read(
        "participant_id\tgroup\texclude\tremarks\nsub-007\tn/a\tn/a\tlate\nsub-008\tNA\t\t\nsub-P1\ta\t\t\n"
    )
    assert table["group"].tolist() == ["", "", "a"] and not table["exclude"].any()


@pytest.mark.parametrize("header", ["participant,group", "participant,age", "participant"])
def test_a_table_with_only_its_header(read, header):
    assert "lists nobody" in " ".join(read(header).attrs["notes"])
