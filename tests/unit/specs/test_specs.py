"""Defaults, argument specs, plugin documentation and the reference say the same."""

import re

import pytest

from lab.system import CHECKOUT
from tests.unit.specs.examples import faults, mappings_in
from tools import reference, specs

each_role = pytest.mark.parametrize("role", specs.ROLES)


def test_the_reference_is_current():
    assert reference.PAGE.read_text() == reference.render(), "run `make reference`"


@each_role
def test_each_variable_has_a_default_or_is_required(role):
    optional = {name for name, option in specs.variables(role).items() if not option.get("required")}

    assert set(specs.defaults(role)) == optional


@each_role
def test_specs_state_the_real_defaults(role):
    defaults = specs.defaults(role)
    for entry in specs.entry_points(role).values():
        for name, option in entry.get("options", {}).items():
            if specs.is_secret(option):
                assert not option.get("default") and not defaults[name], name
            else:
                # A spec describes a computed default in words.
                assert option.get("default") == (None if "{{" in str(defaults.get(name)) else defaults.get(name)), name


@each_role
def test_entry_points_and_variables_are_real(role):
    folder = CHECKOUT / "roles" / role
    text = "".join(path.read_text() for kind in ("tasks", "vars") for path in folder.glob(f"{kind}/*.yml"))
    text += "".join(
        path.read_text() for kind in ("action", "plugin_utils") for path in CHECKOUT.glob(f"plugins/{kind}/**/*.py")
    )

    assert set(specs.entry_points(role)) <= {path.stem for path in folder.glob("tasks/*.yml")}
    # A step may read several by their common prefix.
    text += "".join(path.read_text() for path in CHECKOUT.glob("plugins/module_utils/**/*settings.py"))
    text += (CHECKOUT / "plugins/module_utils/_edge/site/variables.py").read_text()
    quoted = {f"{role}_{part}{word}" for word in re.findall(r'"(\w+)"', text) for part in ("", "bench_")}
    assert set(specs.variables(role)) <= {*re.findall(rf"\b{role}_\w+", text), *quoted}


@pytest.mark.parametrize("module", specs.plugins("modules"), ids=lambda path: path.stem)
def test_examples_fit_the_options(module):
    """validate-modules, in tests/packaging, shows that the documented options are those of the code."""
    name = f"sparkedge.inference.{module.stem}"
    calls = [task[name] or {} for task in mappings_in(specs.section(module, "EXAMPLES")) if name in task]

    assert calls
    assert [fault for call in calls for fault in faults(specs.options(module), call)] == []
