"""The reference tells the plugins that people call from the steps of our roles."""

import pytest

from tools import reference, specs

STEP, OTHER = "sparkedge.inference.step", "sparkedge.inference.attributes"


@pytest.mark.parametrize("fragments", [STEP, [OTHER, STEP]], ids=["text", "list"])
@pytest.mark.parametrize(("folder", "kind"), [("modules", "module"), ("filter", "filter")])
def test_a_step_gets_one_line_after_the_plugins_for_people(folder, kind, fragments, tmp_path, monkeypatch):
    for name, extends in (("inner", fragments), ("outer", OTHER)):
        documentation = {
            "short_description": f"Do the {name} work",
            "description": "At length.",
            "extends_documentation_fragment": extends,
            "options": {f"{name}_option": {"description": "An option."}},
        }
        (tmp_path / f"{name}.py").write_text(f"DOCUMENTATION = {str(documentation)!r}")
    monkeypatch.setattr(specs, "plugins", lambda asked: sorted(tmp_path.glob("*.py")) if asked == folder else [])

    for_people, steps = reference.render().split("## Steps of the roles")

    assert f"[outer](#{kind}-outer)" in for_people and "`outer_option`" in for_people
    assert "[inner]" not in for_people and "inner_option" not in for_people + steps
    assert steps.endswith(f"|---|\n| `inner` | {kind} | Do the inner work. |\n")
