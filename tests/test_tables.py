import csv
import math
from pathlib import Path

from tpn.report.tables import Number, Table

TABLE = Table(
    ["", "Error, %"],
    [["=SUM(A1); α_1 & <b>", Number(-1.5, 0.25)], [r"[x] \input{y}", Number(math.nan)]],
    "100% of it",
)


def test_text_stays_text_and_numbers_numbers_in_each_format():
    TABLE.save(Path("table"))
    assert list(csv.reader(Path("table.csv").read_text("utf-8-sig").splitlines())) == [
        ["", "Error, %", "Error, % ±"],
        ["'=SUM(A1); α_1 & <b>", "-1.5", "0.25"],
        [r"[x] \input{y}", "", ""],
    ]
    assert r"| =SUM(A1); α_1 & \<b\> | -1.50 ± 0.25 |" in Path("table.md").read_text("utf-8")
    latex = Path("table.tex").read_text("ascii").splitlines()
    assert r"=SUM(A1); $\alpha$\_1 \& $<$b$>$ & -1.50 $\pm$ 0.25 \\" in latex
    assert r"{[}x] \textbackslash{}input\{y\} &  \\" in latex and r"\caption{100\% of it}" in latex
