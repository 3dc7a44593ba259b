"""Check an example task against a module's documented options."""

from ansible.module_utils.common.arg_spec import ArgumentSpecValidator

RULES = ("type", "elements", "choices", "aliases", "required")


def mappings_in(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    if isinstance(node, list):
        for child in node:
            yield from mappings_in(child)


def faults(options, given):
    spec = {name: {rule: option[rule] for rule in RULES if rule in option} for name, option in options.items()}
    # The type of a templated value is not known yet.
    spec |= {name: {"type": "raw"} for name in options if "{{" in str(given.get(name))}
    found = ArgumentSpecValidator(spec).validate(given).error_messages
    for name, value in given.items():
        for item in value if isinstance(value, list) else [value]:
            if isinstance(item, dict) and "suboptions" in options.get(name, {}):
                found += faults(options[name]["suboptions"], item)
    return found
