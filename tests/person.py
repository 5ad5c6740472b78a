"""A person who reads and edits our files as text, without any code of ours."""

import csv
import re
from pathlib import Path


class Person:
    @staticmethod
    def rows(path):
        lines = Path(path).read_text("utf-8-sig").splitlines()
        return [*csv.DictReader(lines, delimiter="\t" if str(path).endswith(".tsv") else ",")]

    @staticmethod
    def save(path, rows):
        with Path(path).open("w", encoding="utf-8", newline="") as file:
            columns = [*dict.fromkeys(column for row in rows for column in row)]
            writer = csv.DictWriter(
                file, columns, delimiter="\t" if str(path).endswith(".tsv") else ","
            )
            writer.writeheader()
            writer.writerows(rows)

    def sung(self, folder):
        return [row for row in self.rows(Path(folder, "turns.tsv")) if row["sound"] == "singing"]

    def names(self, folder):
        return [row["name"] or row["label"] for row in self.sung(folder)]

    def checked(self, folder):
        rows = self.rows(Path(folder, "turns.tsv"))
        return [
            (float(row["start"]), float(row["end"]), row["name"] or row["label"])
            for row in rows
            if row["checked"] == "yes"
        ]

    def set_cell(self, path, index, **cells):
        """In turns.tsv, `index` counts the sung rows."""
        rows = self.rows(path)
        [row for row in rows if row.get("sound", "singing") == "singing"][index].update(cells)
        self.save(path, rows)

    def guesses(self, path, recording):
        """The start, end and place in the text of each turn that has a label such as singer2."""
        text, label = Path(path).read_text("utf-8"), r"(?P<label>singer\d+)"
        times = r"(?P<start>[\d.]+){}(?P<end>[\d.]+)"
        patterns = {
            "": rf"SPEAKER {recording} 1 {times.format(' ')} <NA> <NA> {label}",
            ".tsv": rf"\n{recording}\t[^\t]*\t{times.format(chr(9))}\t{label}",
            ".csv": rf",{times.format(',')},{label}",
            ".txt": rf"{times.format(chr(9))}\t{label}",
            ".TextGrid": r"xmin = " + times.format(r"\s+xmax = ") + rf'\s+text = "{label}',
            ".eaf": rf'REF1="(?P<start>\w+)" \w+="(?P<end>\w+)">\s*<ANNOTATION_VALUE>{label}',
        }
        slots = {
            id_: int(ms) / 1000 for id_, ms in re.findall(r'"(ts\d+)" TIME_VALUE="(\d+)', text)
        }
        found = []
        for turn in re.finditer(patterns[Path(path).suffix], text):
            start, end = (
                slots[turn[key]] if slots else float(turn[key]) for key in ("start", "end")
            )
            found.append(
                (start, end if Path(path).suffix else round(start + end, 3), turn.span("label"))
            )
        return sorted(found)

    def type_name(self, path, index, name, recording="tape"):
        """Over one of the guesses. Returns the turn that this makes."""
        start, end, (first, stop) = self.guesses(path, recording)[index]
        text = Path(path).read_text("utf-8")
        Path(path).write_text(text[:first] + name + text[stop:], "utf-8")
        return start, end, name

    @staticmethod
    def contents(folder):
        return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}
