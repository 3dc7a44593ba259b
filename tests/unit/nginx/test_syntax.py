import pytest

from ansible_collections.sparkedge.inference.plugins.module_utils._edge.reader.syntax import parse


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("set a#b c;", ("a#b", "c")),
        ("set a #b;\n c;", ("a", "c")),
        ("set a}b;", ("a}b",)),
        ("set a\"b c'd;", ('a"b', "c'd")),
        ("set ${a}${b};", ("${a}${b}",)),
        (r"set a\;b a\ b;", (r"a\;b", r"a\ b")),
        (r"""set "a\"b" 'a\'b' "\\" "\t\r\n\x";""", ('a"b', "a'b", "\\", "\t\r\n\\x")),
        ('set "";', ("",)),
        ('set ($a = "{;}#");', ("($a", "=", "{;}#", ")")),
        ("set a\fb\vc\xa0d;", ("a\fb\vc\xa0d",)),
    ],
)
def test_words(text, args):
    parsed = parse(text, "f")
    assert parsed.error is None
    assert [(statement.name, statement.args) for statement in parsed.statements] == [("set", args)]


def test_a_statement_is_on_the_line_of_its_first_word():
    parsed = parse('# one\ra\n\nb "x\ny"\n;c\n{\n\n d; }', "f")
    assert [(statement.name, statement.line) for statement in parsed.statements] == [("b", 3), ("c", 5)]
    assert parsed.statements[1].block[0].line == 8


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("a;\n;", 2, 'unexpected ";"'),
        ("{ }", 1, 'unexpected "{"'),
        ("a { b\n}", 2, 'unexpected "}"'),
        ("a;\n\n}", 3, 'unexpected "}"'),
        ("a", 1, 'expecting ";" or "}"'),
        ("a { b;", 1, 'expecting "}"'),
        ('a "b"c;', 1, "after a closing quote"),
        ("a;\nb 'c;\nd;", 2, "closing ' is missing"),
        ("#" * 5000 + "\n", 1, "too long"),
        ("a " + "é" * 2100 + ";", 1, "too long"),
        ("content_by_lua_block { if x then", 1, "after Lua code"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_syntax_errors(text, line, message):
    error = parse(text, "f").error
    assert error[0] == line
    assert message in error[1]


def test_reading_goes_on_after_an_error():
    parsed = parse("a;; } b { c } d;", "f")
    assert [statement.name for statement in parsed.statements] == ["a", "b", "d"]


def test_lua_code_is_passed_over():
    code = """local t = { "}", '{', [[ } ]], [=[ ]] } ]=], #list } -- don't }\n --[[ }\n ]] upstream x { y; }"""
    parsed = parse(f"set_by_lua_block $a {{ {code} }}\nafter;", "f")
    assert parsed.error is None
    assert parsed.statements == [("set_by_lua_block", ("$a",), 1, []), ("after", (), 4, None)]
