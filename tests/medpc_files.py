"""Write MED-PC text as the program prints it, for the tests and the fuzzer."""

CODES = "packing: time.code\narray: C\ntick: 0.1\npress: [100, 110]\nvisit: [120]\nreward: [200]\n"
VALUES = ["0.700", "49.100", "49.200", "55.120", "99.500", "154.110", "161.120"]


def printout(arrays=None, *, subject="R1", date="10/03/17", start="10:00:00", end=None, box=1):
    """One recording. ``arrays`` maps a letter to the texts of its values."""
    rows = [
        "",
        f"Start Date: {date}",
        f"End Date: {date}",
        f"Subject: {subject}",
        "Experiment: ",
        "Group: sham",
        f"Box: {box}",
        f"Start Time: {start}",
        f"End Time: {end or start}",
        "MSN: VI 60",
        "Z:      12.000",
    ]
    for letter, values in ({"C": VALUES} if arrays is None else arrays).items():
        rows.append(f"{letter}:")
        for index in range(0, len(values), 5):
            rows.append(f"{index:6}:" + "".join(f" {v:>12}" for v in values[index : index + 5]))
    return "\r\n".join(rows) + "\r\n"


def medpc_file(*printouts):
    return "File: C:\\MED-PC IV\\DATA\\!2017-10-03\r\n\n\r" + "".join(printouts or [printout()])
