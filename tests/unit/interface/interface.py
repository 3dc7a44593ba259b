"""The checkout's public interface, as one flat mapping. interface.json is what this gave for release 0.2.0."""

import re

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.site.variables import ROUTES
from lab.system import CHECKOUT
from tools import specs

STATISTIC = r'(?:stats\(|")(sparkedge_\w+)(?:=|":)'
TRAITS = ("type", "elements", "default", "choices", "aliases", "required")


def options(owner, found):
    """Each option's traits. An option of an option is named `owner > outer > inner`."""
    for name, option in specs.public(found).items():
        yield f"{owner} > {name}", {trait: option[trait] for trait in TRAITS if trait in option}
        yield from options(f"{owner} > {name}", option.get("options") or option.get("suboptions"))


def results(owner, found):
    for name, result in specs.public(found).items():
        yield f"{owner} > {name}", {"type": result["type"]} if "type" in result else {}
        yield from results(f"{owner} > {name}", result.get("contains"))


def roles():
    for role in specs.ROLES:
        variables = {name: {**option, "required": False} for name, option in specs.variables(role).items()}
        for name, value in specs.defaults(role).items():
            variables.setdefault(name, {})["default"] = value
        for name, traits in options(f"role {role}", variables):
            yield name, {trait: value for trait, value in traits.items() if (trait, value) != ("required", False)}
        # Whether a variable is required depends on the entry point.
        for name, entry in specs.entry_points(role).items():
            yield f"entry point {role}.{name}", {}
            for variable, option in entry.get("options", {}).items():
                if option.get("required"):
                    yield f"entry point {role}.{name} > {variable}", {"required": True}


def plugins():
    for kind, folder in (("module", "modules"), ("filter", "filter")):
        for plugin in specs.public_plugins(folder):
            yield f"{kind} {plugin.stem}", {}
            yield from options(f"{kind} {plugin.stem}", specs.options(plugin))
            yield from results(f"result of {plugin.stem}", specs.section(plugin, "RETURN"))


def mappings(node):
    """Every mapping in a YAML document, so every play, block and task."""
    if isinstance(node, dict):
        yield node
    for child in node.values() if isinstance(node, dict) else node if isinstance(node, list) else ():
        yield from mappings(child)


def tags_and_facts():
    for file in [*CHECKOUT.glob("playbooks/*.yml"), *CHECKOUT.glob("roles/*/tasks/*.yml")]:
        for task in mappings(specs.load_yaml(file.read_text())):
            tags = task.get("tags", [])
            yield from (f"tag {tag}" for tag in ([tags] if isinstance(tags, str) else tags) if tag != "always")
            yield from (f"fact {name}" for name in task.get("ansible.builtin.set_fact", ()) if name[0] != "_")
    for file in CHECKOUT.glob("plugins/plugin_utils/_steps/*.py"):
        yield from (f"fact {name}" for name in re.findall(STATISTIC, file.read_text()))


def describe():
    names = [
        *(f"playbook {file.name}" for file in CHECKOUT.glob("playbooks/*.yml")),
        *(f"profile {file.stem}" for file in CHECKOUT.glob("roles/spark_vllm/profiles/*.yml")),
        *(f"route {route}" for route in ROUTES),
        *tags_and_facts(),
    ]
    return {**{name: {} for name in names}, **dict(roles()), **dict(plugins())}
