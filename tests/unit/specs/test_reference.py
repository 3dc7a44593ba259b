"""The reference tells the plugins that people call from the steps of our roles."""

import pytest

from tools import reference, specs

STEP, OTHER = "sparkedge.inference.step", "sparkedge.inference.attributes"


@pytest.mark.parametrize("fragments", [STEP, [OTHER, STEP]], ids=["text", "list"])
@pytest.mark.parametrize(("folder", "kind"), [("modules", "module"), ("filter", "filter")])
def test_steps_and_their_options_are_left_out(folder, kind, fragments, tmp_path, monkeypatch):
    for name, extends in (("inner", fragments), ("outer", OTHER)):
        documentation = {
            "short_description": f"Do the {name} work",
            "description": "At length.",
            "extends_documentation_fragment": extends,
            "options": {
                f"{name}_option": {"description": "An option."},
                "inner": {"description": "For the role's own steps."},
            },
        }
        (tmp_path / f"{name}.py").write_text(f"DOCUMENTATION = {str(documentation)!r}")
    monkeypatch.setattr(specs, "plugins", lambda asked: sorted(tmp_path.glob("*.py")) if asked == folder else [])

    page = reference.render()

    assert f"[outer](#{kind}-outer)" in page and "`outer_option`" in page
    assert "inner" not in page
