import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._spark.agent.dotenv import parse_dotenv


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("KEY=sk-a", "sk-a"),
        ("export KEY = sk-a  \r\n", "sk-a"),
        ("KEY: sk-a", "sk-a"),
        ("KEY=sk-a # mine", "sk-a"),
        ("KEY=sk-a#b", "sk-a#b"),
        ("#KEY=old\nKEY=first\nKEY=last\n# KEY=no", "last"),
        ("KEY='sk-$a #b' # mine", "sk-$a #b"),
        ('KEY="sk-\\$a\\"b"\r\n', 'sk-$a"b'),
        ("KEY=sk-ab$cd", "sk-ab"),
        ("KEY=sk-ab$$cd", "sk-ab$cd"),
        ('PART=b\nKEY="a${PART}${NONE:-c}"', "abc"),
        ("OTHER='two\nKEY=lines'\nKEY=", ""),
    ],
)
def test_a_value_is_read_as_compose_reads_it(text, value):
    assert parse_dotenv(text)["KEY"] == value
