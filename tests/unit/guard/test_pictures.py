import json
from xml.etree import ElementTree

import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.guard.incidents import record
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch import recording
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.gallery import draw_records
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.link import parse
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.main import main
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.picture import draw
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.recording import (
    DOWN,
    NO_SSH,
    UP,
    Reading,
)
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.screen import graph
from ansible_collections.sparkedge.inference.plugins.module_utils._spark.tools.watch.trace import from_document

START = {
    "title": "Start of <qwen> & co\x00",
    "total_gib": 120,
    "floor_gib": 6,
    "forecast_available_gib": 30,
    "samples": [[100, 115, 110], [110, 30, 2], [120, 6, 1]],
    "phases": [[50, "long over"], [90, "loading weights"], [110, "compiling"]],
}


def elements(svg, tag):
    return ElementTree.fromstring(svg).findall(f"{{*}}{tag}")


def texts(svg):
    return [element.text for element in elements(svg, "text")]


def test_a_picture_names_everything_and_needs_nothing():
    svg = draw(from_document(START))
    names = {"Start of <qwen> & co", "floor 6.0 GiB", "forecast 30.0 GiB", "loading weights", "compiling", "free"}
    assert names <= set(texts(svg))
    assert "long over" not in svg
    assert not any(word in svg for word in ("href", "<script", "url(", "@import"))


def test_the_curve_meets_the_forecast_and_the_floor_where_the_numbers_do():
    svg = draw(from_document(START))
    heights = [point.split(",")[1] for point in elements(svg, "polyline")[1].get("points").split()]
    floor, forecast = (line.get("y1") for line in elements(svg, "line") if line.get("stroke-dasharray"))
    assert heights[1:] == [forecast, floor]


def test_a_day_of_samples_stays_small_and_keeps_its_one_dip():
    svg = draw(from_document({**START, "samples": [[t, 6 if t == 40_001 else 30 + t % 2, 1] for t in range(86_400)]}))
    floor = next(line.get("y1") for line in elements(svg, "line") if line.get("stroke-dasharray"))
    assert f",{floor} " in elements(svg, "polyline")[1].get("points")
    assert len(svg) < 100_000


def test_one_sample_is_enough():
    assert "lowest 3.0 GiB" in texts(draw(from_document({"title": "t", "total_gib": 8, "samples": [[0, 3, 1]]})))


def test_a_recording_is_drawn_with_its_outages_as_gaps(tmp_path):
    path = tmp_path / "night.csv"
    recording.begin(path)
    for time, state in enumerate([UP, UP, NO_SSH, NO_SSH, DOWN, UP, UP]):
        figures = (40.0, 2.0, 120.0, 6.0, 30.0, "compiling, slowly") if state == UP else ()
        recording.append(path, Reading(1e9 + time, "spark", state, *figures))
    with path.open("a") as stream:
        stream.write("2001-09-09T01:46:47.000+00:00,spark,up,4")  # The laptop died here.
    recording.begin(path)
    recording.append(path, Reading(1e9 + 9, "spark", UP, 9.0, 2.0, 120.0))
    assert main(["--draw", str(path)]) == 0
    svg = path.with_suffix(".svg").read_text()
    names = {"answers ping but not SSH", "down", "compiling, slowly", "floor 6.0 GiB", "forecast 30.0 GiB"}
    assert names | {"lowest 9.0 GiB"} <= set(texts(svg))
    assert len(elements(svg, "polygon")) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "name,price\n", "not a recording"),
        ("a.csv", "", "not a recording"),
        ("a.csv", None, "No such file"),
        ("a.json", None, "no file"),
        ("a.json", '{"format": 1, "kind": "crash"}', "no memory samples"),
        ("a.json", '{"format": 2}', "Upgrade"),
    ],
)
def test_a_wrong_file_gets_a_message(tmp_path, capsys, name, content, message):
    if content is not None:
        (tmp_path / name).write_text(content)
    assert main(["--draw", str(tmp_path / name)]) == 1
    assert message in capsys.readouterr().err


def test_a_hosts_records_are_drawn_past_a_damaged_one(tmp_path):
    (tmp_path / "starts").mkdir()
    (tmp_path / "starts/qwen.json").write_text(json.dumps({"format": 1, **START}))
    (tmp_path / "starts/damaged.json").write_text("{")
    record("crash", "qwen", "It exited.", folder=tmp_path / "incidents")
    record("memory", "qwen", "Why.", folder=tmp_path / "incidents", time=0, total_gib=120, samples=START["samples"])
    result = draw_records(tmp_path)
    assert list(result["pictures"]) == ["start-qwen.svg", "incident-19700101T000000-qwen.svg"]
    assert "damaged.json" in result["warnings"][0]


def test_an_answer_gives_the_floor_and_the_starting_engines_phase():
    engine = {"kind": "engine", "starting": False, "since": 9, "forecast_available_gib": 50, "phases": []}
    starting = {**engine, "starting": True, "since": 1, "forecast_available_gib": 30, "phases": START["phases"]}
    meminfo = "MemTotal: 4194304 kB MemFree: 1048576 kB MemAvailable: 2097152 kB"
    answer = "\n".join(["{Welcome}", meminfo, *map(json.dumps, ({"floor_gib": 6}, engine, starting))])
    assert parse("spark", answer)[2:] == (UP, 2, 1, 4, 6, 30, "compiling")


def test_the_terminal_graph():
    readings = [Reading(0, "spark", UP, gib, 1, 30, 6) for gib in (30, 15, 2.5)]
    assert graph([*readings, Reading(0, "spark", NO_SSH), Reading(0, "spark", DOWN)], 3) == [
        " 30.0 GiB │█  ?x",
        " 20.0 GiB │█▄ ?x",
        " 10.0 GiB ┄┄┄▂?x",
    ]
