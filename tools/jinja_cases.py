"""Seeded generators of templates, for compare-jinja."""

# Lists of short words read better as one string.
# ruff: noqa: SIM905

from __future__ import annotations

import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field

VARIABLES = {
    "n": 7,
    "big": 2**70,
    "f": 2.5,
    "s": "Hello, wörld <b>",
    "lines": "one two\n\n  three-four five\r\nsix\n",
    "raw": b"ab \xff,c\n",
    "nums": [3, 1, 2, 1],
    "words": ["b", "A", "c", "a"],
    "pair": (1, "x"),
    "d": {"a": 1, "B": [1, 2], "c": {"k": None}, "items": 5},
    "users": [{"name": "bo", "age": 3}, {"name": "Al", "age": 9, "tags": ["x"]}, {"name": "al", "age": 3}],
    "a": "global a",
}
INTS = "0 1 2 3 -1 -2 5 10 n 255 true false".split()
NUMBERS = [*INTS, *"f 0.0 -0.5 1.5 1e3 2.675 big 9223372036854775807 1234567 0x1f 1_0".split()]
STRINGS = [
    *"'' 'a' 'b' ',' 'l' 'ab' '12' '-3.5' '0x1f' 'ß' 'name' 'age' 'utf-8' 's' s s lines (s|e) ('<i>'|safe)".split(),
    *["' '", "' a b '", r"'it\'s\n'", r"'\ta\\b'", "'%s'", "'%d-%5s'", "'%(a)s'", "'{}'", "'{0:>4}{1}'", "'{a}'"],
    "'see www.example.com, (http://a.org/x_(y)) or me@a.org.'",
    "'<p>a &amp; <!-- c --> b&#33;</p>'",
]
LISTS = (
    "[] nums nums words words users [[1,2],[3]] [('a',1),('b',2)] [none,0,'x'] pair () range(4) range(9,0,-3)".split()
)
DICTS = "{} d d d.c users[1] {1:2,'z':[]} dict(b=1,a=2)".split()
OTHERS = "none missing d.nope raw 'a'.encode() a_date a_datetime d.keys() d.items() d.values() (nums|select)".split()
POOLS = {"i": INTS, "n": NUMBERS, "s": STRINGS, "l": LISTS, "d": DICTS, "b": ["true", "false"]}
POOLS["y"] = ["raw", "'a'.encode()", "','.encode()", "' '.encode()"]
POOLS["t"] = ["a_date", "a_datetime"]
POOLS["e"] = ["(d.keys() - ['B', 'c', 'items'])", "({1:0,2:0}.keys() - [])", "({2:0,3:0}.keys() - [])"]
ANYTHING = [*NUMBERS, *STRINGS, *LISTS, *DICTS, *OTHERS]

# `$x` stands for a value from the pool `x`, and `$a` for any.
USES = """
$n|abs $a|attr($s) $l|batch($i)|list $l|batch($i,$a)|list $s|capitalize $s|center($i) $a|count $a|default($a)
$a|d($a,$b) $d|dictsort $d|dictsort($b,'value',$b) $a|e $a|forceescape $n|filesizeformat($b) $l|first $l|last
$a|float $s|float($a) $s|format($a) $s|format($a,$a) $s|format(a=$a) users|groupby($s) users|groupby('name',$a,$b)
$s|indent $s|indent($i,$b,$b) $s|indent($s) $a|int $s|int($a,16) $s|int(base=$i) $d|items|list $l|join($s)
users|join($s,$s) $a|length $a|list $a|lower $a|upper $a|title $l|map('string')|list $l|map('int',$i)|list
users|map(attribute=$s)|list users|map(attribute='tags.0',default=$a)|list $l|max $l|min($b) users|max(attribute=$s)
$a|pprint $l|reject|list $l|select('odd')|list $l|select('gt',$a)|list $l|reject('in',$l)|list $s|replace($s,$s)
users|selectattr($s)|list users|rejectattr($s,'eq',$a)|list users|selectattr('tags')|first $s|replace($s,$a,$i)
$a|reverse|list $n|round $n|round($i) $n|round($i,'ceil') $n|round($i,'floor') $a|safe $l|slice($i)|list
$l|slice($i,$a)|list $l|sort $l|sort($b,$b) users|sort(attribute='age,name') $a|string $s|striptags $l|sum
users|sum($s,$n) $a|tojson $d|tojson($i) $s|trim $s|trim($s) $s|truncate($i,$b,$s,$i) $s|truncate(9) $l|unique|list
users|unique($b,$s)|list $a|urlencode $s|urlize $s|urlize($i,$b,$s,$s) $s|wordcount $s|wordwrap($i) $d|xmlattr
$s|wordwrap($i,$b,$s,$b) $s.split() $s.split($s) $s.split($s,$i) $s.rsplit(none,$i) $s.rsplit($s,maxsplit=$i)
$s.splitlines($b) $s.strip($s) $s.lstrip() $s.rstrip($s) $s.partition($s) $s.rpartition($s) $s.removeprefix($s)
$s.removesuffix($s) $s.startswith($s,$i) $s.endswith(($s,$s)) $s.endswith($s,$i,$i) $s.find($s,$i,$i) $s.rfind($s)
$s.index($s) $s.rindex($s,$i) $s.count($s,$i) $s.join($l) $s.replace($s,$s,$i) $s.center($i,$s) $s.ljust($i)
$s.rjust($i,$s) $s.zfill($i) $s.expandtabs($i) $s.title() $s.swapcase() $s.casefold() $s.isalnum() $s.isdigit()
$s.islower() $s.istitle() $s.isidentifier() $s.isspace() $s.encode() $s.encode('ascii','replace') $s.format($a,$a)
$s.format(a=$a) $s.format_map($d) $s.translate(s.maketrans($s,$s,$s)) $s%$a $s%($a,$a) $y.decode('latin-1') $y.hex()
$y.split($y) $y.upper() $y.strip() $y.replace($y,$y) $y.find($y) $y.join([$y,$y]) $y.startswith($y) $y[$i] $y+$y
$l.append($a) $l.extend($l) $l.insert($i,$a) $l.pop() $l.pop($i) $l.remove($a) $l.index($a) $l.index($i,$i) $l.count($a)
$l.sort() $l.sort(reverse=$b) $l.reverse() $l.copy() $l.clear() $d.get($s) $d.get($a,$a) $d.update($d) $d.update($l,z=$a)
$d.pop($s) $d.pop($s,$a) $d.setdefault($s,$a) $d.popitem() $d.copy() $d.clear() $d.fromkeys($l,$a) $d.keys() $d.items()
$e.union($e)|map("string")|sort
 $e.intersection($e) $e.difference($l) $e.issubset($e) $e.isdisjoint($l) $e-$e $e<=$e $e==$e $e.add($a)
($i).bit_length() ($i).to_bytes($i,'little') ($n).as_integer_ratio() ($n).real f.hex() (f*$n).is_integer() $t.isoformat()
$t.strftime('%j%a%y') $t.year $t.weekday() $t.toordinal() $t.ctime() $t.replace(day=$i) $t-$t.replace(day=$i) $t<$t
$t+($t-$t.replace(month=$i)) $t.isocalendar()[1] $t.minute $n+$n $n-$n $n*$n $n/$n $n//$n $n%$n ($n)**$i -$n +$a $a+$a
$s+$s $l+$l $s*$i $i*$l $a==$a $a!=$a $a<$a $n<=$n<$n $s>$s $l>=$l $a~$a $a[$a] $l[$i] $s[$i] $d[$s] $d.a $a.name
$l[$i:] $s[:$i] $s[$i:$i:$i] $l[$i:$i:$i] $l[::$i] [$a,$a] ($a,) {$a:$a} range($i,$i,$i) dict($l) namespace($d).a
cycler($a,$a).next()
""".split()
USES += ["$a in $a", "$s in $s", "$a not in $l", "$a and $a", "$a or $a", "not $a", "$a if $a", "$a if $a else $a"]
USES += [
    f"$a is {test}"
    for test in """defined undefined none boolean true false integer float number string mapping iterable sequence
    callable escaped lower upper odd even divisibleby($i) eq($a) ne($a) lt($a) ge($n) in($l) filter test""".split()
]


@dataclass
class Case:
    source: str
    templates: dict[str, str] = field(default_factory=dict)
    options: dict[str, object] = field(default_factory=dict)
    variables: str = repr(VARIABLES)
    strict: bool = True


def expression(rng: random.Random, depth: int) -> str:
    def operand(hole: re.Match[str]) -> str:
        if depth and hole[1] != "i" and rng.random() < 0.15:
            return f"({expression(rng, depth - 1)})"
        misfit = hole[1] != "i" and rng.random() < 0.08
        return rng.choice(ANYTHING if misfit else POOLS.get(hole[1], ANYTHING))

    return re.sub(r"\$(\w)", operand, rng.choice(USES))


def values(rng: random.Random) -> Case:
    source = f"{{{{ {expression(rng, 2)} }}}}"
    if rng.random() < 0.1:
        source = f"{{% autoescape true %}}{source}{{% endautoescape %}}"
    return Case(source + " {{ nums }}{{ words }}{{ d }}", strict=rng.random() < 0.7)


# `$v` is a variable, `$x` an expression, `$t` a template and `$b` a body.
TAGS = [
    *["{{ $x }}", "{{ $v }}", "{% set $v = $x %}", "{% set $v = $x %}", "-"] * 3,
    "{% set $v, $v = $x, $x %}",
    "{% set ns = namespace(a=$x) %}$b{% set ns.a = $x %}{{ ns.a }}",
    "{% do nums.append(0) if nums|length < 6 %}",
    "{% set $v %}$b{% endset %}",
    "{% set $v | upper %}$b{% endset %}",
    "{% if $x %}$b{% endif %}",
    "{% if $x %}$b{% elif $x %}$b{% else %}$b{% endif %}",
    "{% for $v in nums %}$b{% endfor %}",
    "{% for $v in [1, 2] %}$b{{ loop.index }}{{ loop.last }}{% else %}$b{% endfor %}",
    "{% for $v in [0, 1, 2] if $x %}{{ loop.revindex }}{{ loop.nextitem|d }}$b{% else %}$b{% endfor %}",
    "{% for $v in [0, 1] %}$b{% if $x %}{% break %}{% endif %}$b{% else %}$b{% endfor %}",
    "{% for $v in [0, 1] %}{% if $x %}{% continue %}{% endif %}$b{{ loop.changed($x) }}{% endfor %}",
    "{% for r in [[1], 2] recursive %}$b{{ loop.depth }}{{ loop(r) if r is iterable }}{% endfor %}",
    "{% with $v = $x, $v = $x %}$b{% endwith %}",
    "{% filter upper %}$b{% endfilter %}",
    "{% autoescape true %}<{{ '<' }}$b{% endautoescape %}",
    "{% autoescape false %}{{ s }}$b{% endautoescape %}",
    "{% macro m($v=$x) %}$b{% endmacro %}$b{{ m() }}{{ m($x) }}",
    "{% macro k($v) %}{{ varargs }}{{ kwargs }}$b{% endmacro %}{{ k($x, $x, $v=1) }}{{ k(*[1], **{'z': 2}) }}",
    "{% macro w($v) %}$b{{ caller($x) }}{% endmacro %}{% call($v) w($x) %}$b{% endcall %}",
]
TEMPLATE_TAGS = [
    "{% include $t %}",
    "{% include ['none', $t] ignore missing %}",
    "{% import $t as lib %}{{ lib.$v|d('?') }}{{ lib }}",
    "{% import $t as lib with context %}{{ lib.$v|d('?') }}{{ lib.m() if lib.m is defined }}",
    "{% from $t import $v, $v as $v %}",
    "{% from $t import $v with context %}",
    "{% import $t as lib %}{% do lib.shared.append(1) %}{{ lib.shared }}",
]
BLOCK_TAGS = [
    "{% block $k %}$b{% endblock %}",
    "{% block $k scoped %}$b{% endblock %}",
    "{% block $k %}{{ super() if super is defined }}$b{% endblock %}",
    "{{ self.one() if self.one is defined and false }}",
]
SIMPLE = ["$v", "$v|d('u')", "$v|d('u') ~ 'x'", "$v is defined", "0", "1", "'<t>'", "[$v|d(0)]", "loop is defined"]


def body(rng: random.Random, tags: list[str], templates: list[str], blocks: list[str], depth: int) -> str:
    def fill(hole: re.Match[str]) -> str:
        if hole[1] == "b":
            return body(rng, tags, templates, blocks, depth - 1)
        if hole[1] == "x":
            return re.sub(r"\$(\w)", fill, rng.choice(SIMPLE))
        if hole[1] == "k":
            return blocks.pop() if blocks else f"block{rng.randrange(10**6)}"
        return repr(rng.choice(templates)) if hole[1] == "t" else rng.choice("abc")

    allowed = tags if depth else [tag for tag in tags if "$b" not in tag]
    return "".join(re.sub(r"\$(\w)", fill, rng.choice(allowed)) for _ in range(rng.randint(1, 3)))


def scopes(rng: random.Random) -> Case:
    return Case(body(rng, TAGS, [], [], 3), strict=rng.random() < 0.2)


def modules(rng: random.Random) -> Case:
    templates: dict[str, str] = {}
    for name in ["base", "middle", "main"]:
        tags = TAGS + BLOCK_TAGS * 3 + (TEMPLATE_TAGS * 2 if templates else [])
        text = "{% set shared = [] %}" + body(rng, tags, list(templates), rng.sample(["one", "two"], 2), 2)
        if templates and rng.random() < 0.4:
            extends = rng.choice(["{%% extends %r %%}", "x{%% if a %%}{%% extends %r %%}{%% endif %%}"])
            text = extends % rng.choice(list(templates)) + text
        templates[name] = text
    return Case(templates.pop("main"), templates, strict=rng.random() < 0.2)


DELIMITERS = {"block": ("{%", "%}"), "variable": ("{{", "}}"), "comment": ("{#", "#}")}
OTHER_DELIMITERS = [
    {"block": ("<%", "%>"), "variable": ("<%=", "%>"), "comment": ("<%#", "%>")},
    {"block": ("<!--", "-->"), "variable": ("${", "}"), "comment": ("<!--#", "-->")},
]
TEXTS = [
    "",
    "",
    " ",
    "  ",
    "\t",
    "\n",
    "\n",
    "\n  ",
    " \n",
    "\r\n",
    "\r",
    "\n\n",
    "x",
    "é ",
    "\u00a0",
    "\x0c",
    "{",
    "#",
]


def whitespace(rng: random.Random) -> Case:
    marks = DELIMITERS if rng.random() < 0.7 else rng.choice(OTHER_DELIMITERS)
    options: dict[str, object] = {name: rng.random() < 0.5 for name in ["trim_blocks", "lstrip_blocks"]}
    options |= {"keep_trailing_newline": rng.random() < 0.3, "newline_sequence": rng.choice(["\n", "\n", "\r\n"])}
    for kind, (start, end) in marks.items():
        options |= {f"{kind}_start_string": start, f"{kind}_end_string": end}
    if rng.random() < 0.3:
        options |= {"line_statement_prefix": "%", "line_comment_prefix": rng.choice(["##", "%%"])}

    def text() -> str:
        return "".join(rng.choices(TEXTS, k=rng.randint(0, 3)))

    def tag(kind: str, inside: str) -> str:
        signs, gap = ["", "", "-", "-" if kind == "variable" else "+"], rng.choice(["", " ", " ", "\n"])
        return (
            f"{text()}{marks[kind][0]}{rng.choice(signs)}{gap}{inside}{gap}{rng.choice(signs)}{marks[kind][1]}{text()}"
        )

    parts: list[Callable[[], str]] = [
        lambda: tag("variable", rng.choice(["n", "'a\nb'", "{'k': {'j': 1}}.k"])),
        lambda: tag("comment", "note"),
        lambda: tag("block", "if n") + tag("block", "endif"),
        lambda: tag("block", "raw") + tag("variable", "n") + tag("block", "endraw"),
        lambda: f"\n{text()}% for i in [1,\n2]:{text()}\n{text()}\n% endfor{text()}\n",
        lambda: f"{text()}{options.get('line_comment_prefix', '')} note{text()}",
    ]
    return Case("".join(rng.choice(parts)() for _ in range(rng.randint(1, 3))), options=options)


def damaged(rng: random.Random) -> Case:
    """A template with one token dropped, doubled or replaced."""
    case = rng.choice([values, scopes, modules])(rng)
    tokens = re.findall(r"\w+|\{[{%]|[%}]\}|\s+|.", case.source)
    at = rng.randrange(len(tokens))
    tokens[at] = rng.choice(["", "", tokens[at] * 2, rng.choice(tokens), rng.choice("'\\$()[]:,=.*")])
    case.source = "".join(tokens)
    return case


GENERATORS = [values, scopes, modules, whitespace, damaged]
