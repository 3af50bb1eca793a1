//! Templates, and what Jinja2 3.1.6 makes of each: its output, or its message after `error: `.

use crate::check;

#[test]
fn scopes() {
    check(&[
        ("{% set x = 1 %}{% for i in [5, 6] %}{% set x = x + i %}{{ x }} {% endfor %}{{ x }}", "6 7 1"),
        ("{% for i in [1] %}{{ n is defined }}{% endfor %}{% set n = 0 %}", "False"),
        ("{% if false %}{% set n = 0 %}{% endif %}{{ n }}", "7"),
        ("{% macro m() %}{{ late }}{% endmacro %}{% set late = 2 %}{{ m() }}", "2"),
        ("{% with n = 1, k = n %}{{ n }}{{ k }}{% endwith %}{{ k is defined }}", "17False"),
        ("{% set ns = namespace(a=0) %}{% set ns.a, b = 1, 2 %}{{ ns.a }}{{ b }}", "12"),
        ("{% set t | upper %}a{% set n = 0 %}{% endset %}{{ t }}{{ n }}", "A7"),
    ]);
}

#[test]
fn loops() {
    check(&[
        (
            "{% for x in 'ab' %}{{ loop.index }}{{ loop.revindex }}{{ loop.last }}{{ loop.cycle('o', 'e') }} {% endfor %}",
            "12Falseo 21Truee ",
        ),
        (
            "{% set ns = namespace(done=false) %}{% for x in nums if not ns.done %}{{ x }}{% set ns.done = true %}{% endfor %}",
            "3",
        ),
        ("{% for x in nums if x > 1 %}{{ loop.length }}{{ loop.nextitem | default('-') }}{% endfor %}", "222-"),
        ("{% for x in nums %}{% do nums.append(9) if x == 3 %}{{ x }}{% endfor %}", "3129"),
        ("{% for x in nums %}{% break %}{% else %}no turn finished{% endfor %}", "no turn finished"),
        ("{% for x in [[1, [2]], 3] recursive %}{{ loop(x) if x is iterable else loop.depth }}{% endfor %}", "231"),
        ("{% for k, (a, b) in {'z': 'xy'}.items() %}{{ k }}{{ b }}{{ a }}{% endfor %}", "zyx"),
        ("{% for k in d %}{% do d.pop(k) %}{% endfor %}", "error: dictionary changed size during iteration"),
        ("{% for a, b in [[1]] %}{% endfor %}", "error: not enough values to unpack (expected 2, got 1)"),
    ]);
}

#[test]
fn macros() {
    check(&[
        (
            "{% macro m(a, b=a ~ '!') %}{{ b }}{{ varargs }}{{ kwargs }}{% endmacro %}{{ m(1) }}{{ m(*[1, 2, 3], **{'k': 4}) }}",
            "1!(){}2(3,){'k': 4}",
        ),
        ("{% macro m() %}<{{ caller(1) }}>{% endmacro %}{% call(x) m() %}{{ x + n }}{% endcall %}", "<8>"),
        ("{% macro m(a) %}{{ a }}{% endmacro %}{{ m() }}", "error: parameter 'a' was not provided"),
        ("{% macro m(a) %}{% endmacro %}{{ m(1, 2) }}", "error: macro 'm' takes not more than 1 argument(s)"),
        ("{% macro m(a) %}{% endmacro %}{{ m(b=2) }}", "error: macro 'm' takes no keyword argument 'b'"),
    ]);
}

#[test]
fn other_templates() {
    check(&[
        ("{% import 'lib' as a %}{% import 'lib' as b %}{% do a.shared.append(1) %}{{ b.shared }}{{ a }}", "[1]body"),
        ("{% import 'lib' as a with context %}{% import 'lib' as b %}{% do a.shared.append(1) %}{{ b.shared }}", "[]"),
        (
            "{% set guest = 'ann' %}{% from 'lib' import who as a with context %}{% from 'lib' import who %}{{ a() }} {{ who() }}",
            "ann nobody",
        ),
        ("{% for item in [1] %}{% include 'part' %}{% include 'part' without context %}{% endfor %}", "[1][none]"),
        ("{% include ['none', 'part'] %}{% include 'none' ignore missing %}", "[none]"),
        ("a{% extends 'base' %}b{% block body %}{{ super() }}{{ self.head() }}{% endblock %}", "a<H|BH>"),
        ("{% extends 'rows' %}{% block row %}{{ item }}{{ loop.last }}{% endblock %}", "1False2True"),
        ("{% include 'none' %}", "error: none"),
        (
            "{% from 'lib' import nothing %}{{ nothing }}",
            "error: the template 'lib' (imported on line 1) does not export the requested name 'nothing'",
        ),
    ]);
}

#[test]
fn operators() {
    check(&[
        (
            "{{ -7 // 2 }} {{ 7 % -3 }} {{ -7.5 // 2 }} {{ 2 ** -1 }} {{ 2 ** 3 ** 2 }} {{ 2 ** 64 // -3 }} {{ 10 ** 30 / 3 }}",
            "-4 -2 -4.0 0.5 64 -6148914691236517206 3.333333333333333e+29",
        ),
        (
            "{{ 9223372036854775807 + 1 }} {{ 0x1f }} {{ 1_0.5e1 }} {{ true + true }} {{ 1 < 2 < 2 }} {{ 1 == 1.0 }}",
            "9223372036854775808 31 105.0 2 False True",
        ),
        (
            "{{ 'héllo'[1:-1] }} {{ 'héllo'[::-2] }} {{ nums[5:0:-1] }} {{ range(9)[2::3] }} {{ [[1, 2]].0.1 }}",
            "éll olh [2, 1] range(2, 9, 3) 2",
        ),
        (
            "{{ '%s:%03d' % ('h', 8) }} {{ '%(a)s' % d }} {{ '{0[b]}{x:>3}'.format(d, x=n) }} {{ 'a' 'b' * 2 }}",
            "h:008 1 [1]  7 abab",
        ),
        (
            "{{ '<' + '<' | safe }} {{ '<' ~ '<' | safe }} {% autoescape true %}{{ '<' ~ n ~ '<' | safe }}{% endautoescape %}",
            "&lt;< << &lt;7<",
        ),
        ("{{ 'a' + n }}", r#"error: can only concatenate str (not "int") to str"#),
        ("{{ n // 0 }}", "error: integer division or modulo by zero"),
        ("{{ nums < 1 }}", "error: '<' not supported between instances of 'list' and 'int'"),
    ]);
}

#[test]
fn mutation() {
    check(&[
        (
            "{% set a = d %}{% set c = d.copy() %}{% do a.update(x=1) %}{% do c.b.append(2) %}{{ d }} {{ c }}",
            "{'a': 1, 'b': [1, 2], 'x': 1} {'a': 1, 'b': [1, 2]}",
        ),
        (
            "{% set keys = d.keys() %}{% do d.setdefault('z', []).append(1) %}{{ keys }} {{ d.popitem() }}",
            "dict_keys(['a', 'b', 'z']) ('z', [1])",
        ),
        ("{% do nums.sort(reverse=true) %}{% do nums.insert(-1, 0) %}{{ nums.pop(0) }} {{ nums }}", "3 [2, 0, 1]"),
        ("{% do nums.append(nums) %}{{ nums }}", "[3, 1, 2, [...]]"),
        ("{% set rest = d.keys() - ['a'] %}{% do rest.add('b') %}{{ rest }} {{ rest <= d.keys() }}", "{'b'} True"),
    ]);
}

#[test]
fn methods() {
    check(&[
        (
            "{{ ' a  b '.split() }} {{ 'a.b.c'.rsplit('.', 1) }} {{ 'héllo'.find('l', 3) }} {{ 'ab'.startswith(('x', 'a')) }}",
            "['a', 'b'] ['a.b', 'c'] 3 True",
        ),
        (
            "{{ 'é a'.encode().upper().split() }} {{ 'ab'.encode().hex() }} {{ (258).to_bytes(2, 'little') }} {{ 0.75.hex() }}",
            r"[b'\xc3\xa9', b'A'] 6162 b'\x02\x01' 0x1.8000000000000p-1",
        ),
        ("{{ 'abc'.translate(''.maketrans('a', 'x', 'c')) }} {{ ('a&' | e).replace('a', '<') }}", "xb &lt;&&lt;mp;"),
    ]);
}

#[test]
fn filters() {
    check(&[
        (
            "{{ ['b', 'A', 'a'] | sort }} {{ ['b', 'A', 'a'] | unique | list }} {{ d | dictsort(reverse=true) }} {{ nums | max }}",
            "['A', 'a', 'b'] ['b', 'A'] [('b', [1]), ('a', 1)] 3",
        ),
        ("{{ [{'k': 'a'}, {'k': 'A'}, {}] | groupby('k', 'z') | map(attribute='grouper') | join }}", "az"),
        ("{{ [{'k': 1}, {}] | selectattr('k') | first }} {{ 'true' if [] | select }}", "{'k': 1} true"),
        ("{% set odd = nums | select('odd') %}{{ odd | list }}{{ odd | list }}", "[3, 1][]"),
        (
            "{{ nums | batch(2, 0) | list }} {{ nums | slice(2, 0) | list }} {{ nums | sum(start=1) }} {{ nums | reverse | list }}",
            "[[3, 1], [2, 0]] [[3, 1], [2, 0]] 7 [2, 1, 3]",
        ),
        (
            "{{ '4.9' | int }} {{ 'x' | int(7) }} {{ 2.5 | round }} {{ 2.1 | round(0, 'ceil') }} {{ 1500 | filesizeformat }}",
            "4 7 2.0 3.0 1.5 kB",
        ),
        (
            r"{{ 'a\n\nb' | indent(2) }}|{{ 'one two three' | truncate(9, leeway=0) }}|{{ 'a-b c' | title | wordwrap(3) }}",
            "a\n\n  b|one...|A-B\nC",
        ),
        (
            "{{ d | tojson }} {{ d | urlencode }}{{ {'id': '<'} | xmlattr }} {{ '<b>a</b> &amp;' | striptags }}",
            r#"{"a": 1, "b": [1]} a=1&b=%5B1%5D id="&lt;" a &"#,
        ),
        (
            "{{ '(www.a.org), b@a.org' | urlize }}",
            r#"(<a href="https://www.a.org" rel="noopener">www.a.org</a>), <a href="mailto:b@a.org">b@a.org</a>"#,
        ),
        ("{% if false %}{{ 1 | nothing }}{% endif %}fine", "fine"),
        ("{% for x in [] %}{{ 1 | nothing }}{% endfor %}", "error: No filter named 'nothing'."),
        ("{{ nums | select | length }}", "error: object of type 'generator' has no len()"),
    ]);
}

#[test]
fn undefined_values() {
    check(&[
        (
            "{{ d.x is defined }} {{ d.x | default(1) }} {{ none | default(1) }} {{ 0 | default(1, true) }} [{{ 1 if false }}]",
            "False 1 None 1 []",
        ),
        ("{{ nothing }}", "error: 'nothing' is undefined"),
        ("{{ d.x.y }}", "error: 'dict object' has no attribute 'x'"),
        ("{{ nums[5] }}", "error: list object has no element 5"),
        ("{{ none.x }}", "error: 'None' has no attribute 'x'"),
        ("{{ n.__class__ }}", "error: access to attribute '__class__' of 'int' object is unsafe."),
    ]);
}

#[test]
fn syntax() {
    check(&[
        (
            "{% for x in y %}{% if x %}{% endfor %}",
            "error: Encountered unknown tag 'endfor'. You probably made a nesting mistake. Jinja is expecting this tag, but currently looking for 'elif' or 'else' or 'endif'. The innermost block that needs to be closed is 'if'.",
        ),
        (
            "{% if x %}",
            "error: Unexpected end of template. Jinja was looking for the following tags: 'elif' or 'else' or 'endif'. The innermost block that needs to be closed is 'if'.",
        ),
        ("{{ a b }}", "error: expected token 'end of print statement', got 'b'"),
        ("{{ (a] }}", "error: unexpected ']', expected ')'"),
        ("{{ 1 +", "error: unexpected 'end of template'"),
        ("{# open", "error: Missing end of comment tag"),
        ("{% set 1 = 2 %}", "error: can't assign to 'const'"),
        ("{{ f(a=1, 2) }}", "error: invalid syntax for function call expression"),
    ]);
}
