import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._shared import coerce
from ansible_collections.sparkedge.inference.plugins.module_utils._shared.errors import SparkedgeError

READINGS = [
    (coerce.as_bool, True, [True, "yes", " True\n", "ON", 1, "1"]),
    (coerce.as_bool, False, [False, "false", "No", 0]),
    (coerce.as_int, 32768, [32768, "32768", " 32,768 ", "32_768", 32768.0]),
    (coerce.as_fraction, 0.7, [0.7, "0.7", ".70", "70%", "70 %", "0,7"]),
    (coerce.as_gib, 20.5, [20.5, "20.5", "20,5", "20.5 GiB", "20.5G", "20.5gb"]),
    (coerce.as_list, ["a", "b"], [("a", "b"), "a, b", "a\r\nb\r\n", '["a", "b"]', "['a', 'b']"]),
    (coerce.as_list, [], [None, "", " "]),
    (coerce.as_mapping, {"a": True}, [{"a": True}, '{"a": true}', "{'a': True}"]),
    (coerce.as_secret, "sk-a$b #c", ["sk-a$b #c\n", "\ufeff sk-a$b #c\r\n"]),
]
REFUSALS = [
    (coerce.as_bool, ["maybe", "", None, 2]),
    (coerce.as_int, ["1.5", "32.000", "1,5", True, "", None]),
    (coerce.as_fraction, [70, 0, "-0.5", "nan", "101%", True]),
    (coerce.as_gib, ["20 MiB", "-1", "inf", "1e999", None]),
    (coerce.as_list, ["[a, b"]),
    (coerce.as_mapping, ["words", ["a"]]),
]


@pytest.mark.parametrize(("read", "meant", "typed"), [(r, m, t) for r, m, all_typed in READINGS for t in all_typed])
def test_what_was_typed_becomes_what_was_meant(read, meant, typed):
    assert read(typed, "setting") == meant


@pytest.mark.parametrize(("read", "typed"), [(read, typed) for read, all_typed in REFUSALS for typed in all_typed])
def test_the_rest_is_refused_by_name(read, typed):
    with pytest.raises(SparkedgeError, match=r"^setting "):
        read(typed, "setting")


@pytest.mark.parametrize("secret", ["hunter2\nhunter2", 1234567, ["hunter2"]])
def test_a_refused_secret_is_not_shown(secret):
    with pytest.raises(SparkedgeError) as refused:
        coerce.as_secret(secret, "key")
    assert "hunter2" not in str(refused.value) and "1234567" not in str(refused.value)


def test_an_unknown_key_gets_the_nearest_or_all():
    with pytest.raises(SparkedgeError, match="Did you mean 'revision'"):
        coerce.reject_unknown({"revison": 1}, ["repo", "revision"], "entry")
    with pytest.raises(SparkedgeError, match="The keys are: repo, revision"):
        coerce.reject_unknown({"colour": 1}, ["repo", "revision"], "entry")


def test_a_date_in_a_list_survives_an_older_ansible():
    assert coerce.as_list("['a', datetime.date(2027, 1, 3)]", "names") == ["a", "2027-01-03"]
    with pytest.raises(SparkedgeError, match="names has a time of day"):
        coerce.as_list("[datetime.datetime(2027, 1, 3, 9, 30)]", "names")
