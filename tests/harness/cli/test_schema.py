"""The JSON Schema says what the parser says: the same keys, words and ranges, and the project's files fit it."""

import json
import re
import subprocess
import tomllib

import jsonschema
import pytest
from conftest import BROWNOUT, PROJECT

SCHEMA = json.loads(subprocess.run([BROWNOUT, "schema"], capture_output=True, check=True).stdout)
DEFINITIONS = SCHEMA["definitions"]
VALIDATOR = jsonschema.Draft7Validator(SCHEMA)

BOTH_KINDS = f"[upstream.a]\napi = 'openai'\nproto = '{PROJECT}/tests/harness/cli/http2/shop.proto'\n"
# Where each table of the schema stands in a file. @ is its keys.
PLACES = {
    "upstream": "[upstream.a]\n@",
    "route": f"{BOTH_KINDS}[route.a.chat]\nmethod = 'GetItem'\n@",
    "reply": f"{BOTH_KINDS}[route.a.chat]\nmethod = 'GetItem'\n[[route.a.chat.replies]]\n@",
    "tool_call": "[upstream.a]\napi = 'openai'\n[[route.a.chat.tools]]\n@",
    "process": "subject = { service = 'x', call = 'GET /' }\n[process.a]\n@",
    "call": "subject.service = 'x'\n[[call]]\n@",
    "batch": "[route.a.b.batch]\n@",
    "resource": "[route.a.b.resource]\n@",
    "match": "[route.a.b.match]\n@",
    "expected_policy": "[expect.on.upstream]\n@",
    "expected_breaker": "[expect.breaker]\n@",
    "fallback": "[[step]]\n[[step.fallback]]\n@",
    "reflect": "[[step]]\n[step.reflect]\n@",
    **{name: f"[{name}]\n@" for name in ("subject", "load", "policy", "expect", "step", "check")},
    **{name: f"[policy.{name}]\n@" for name in ("retry", "breaker", "hedge", "budget")},
}
TABLES = {"top": ("@", SCHEMA["properties"])} | {name: (place, DEFINITIONS[name]["properties"]) for name, place in PLACES.items()}
for branch in DEFINITIONS["fault"]["allOf"]:
    kind = branch["if"]["properties"]["kind"]["const"]
    TABLES[f"fault {kind}"] = (f"[[fault]]\nkind = '{kind}'\n@", DEFINITIONS["fault"]["properties"] | branch["then"].get("properties", {}))
TABLES["fault"] = ("[[fault]]\n@", {"kind": DEFINITIONS["fault"]["properties"]["kind"]})
NONSENSE = "z" * 20


def advice(brownout, text):
    return brownout("validate", brownout.write("s.toml", text)).text


def choices(said):
    return set(re.search(rf'"{NONSENSE}".*?use one of: ([^\n]*)', said, re.DOTALL)[1].split(", "))


def alternatives(schema):
    """The schemas of the single values that a key takes, alone or in a list."""
    return [one for option in schema["anyOf"] for one in alternatives(option)] if "anyOf" in schema else [schema]


def test_every_table_of_the_schema_is_compared():
    jsonschema.Draft7Validator.check_schema(SCHEMA)
    assert {name for name, schema in DEFINITIONS.items() if "properties" in schema} <= TABLES.keys()


@pytest.mark.parametrize("name", sorted(TABLES.keys() - {"fault"}))
def test_the_same_keys(brownout, name):
    place, properties = TABLES[name]
    extra = "service = 'x'\n" if name == "subject" else ""
    text = place.replace("@", f"{extra}{NONSENSE} = 1")
    assert choices(advice(brownout, text)) == properties.keys()
    assert not VALIDATOR.is_valid(tomllib.loads(text))


@pytest.mark.parametrize("name", sorted(TABLES.keys() - {"fault close", "fault garbage", "fault refuse", "fault blackhole"}))
def test_the_same_words_and_ranges(brownout, name):
    place, properties = TABLES[name]
    own = properties.keys() - (TABLES["fault reset"][1].keys() if name.startswith("fault ") and name != "fault reset" else set())
    for key in sorted(own - {"format"} - ({"kind"} if name != "fault" else set())):
        for schema in alternatives(properties[key]):
            if "enum" in schema:
                assert choices(advice(brownout, place.replace("@", f"{key} = '{NONSENSE}'"))) == set(schema["enum"]), key
            if "minimum" in schema:
                beyond = -1 if schema["maximum"] > 10**18 else schema["maximum"] + 1
                assert f"from {schema['minimum']} to {schema['maximum']}" in advice(brownout, place.replace("@", f"{key} = {beyond}")), key


def test_the_projects_scenarios_fit():
    files = [*PROJECT.glob("scenarios/**/*.toml"), *PROJECT.glob("tests/**/scenarios/*.toml"), *PROJECT.glob("harness/**/*.toml")]
    blocks = [block for page in PROJECT.glob("docs/*.md") for block in re.findall(r"```toml\n(.*?)```", page.read_text(), re.DOTALL)]
    blocks = [block for block in blocks if not block.startswith("[[accepted]]")]  # such a list is no scenario
    assert len(files) > 100 and blocks
    for text in [file.read_text() for file in files] + blocks:
        assert not [error.message for error in VALIDATOR.iter_errors(tomllib.loads(text))], text


@pytest.mark.parametrize("text", ["time_limit = 5", "time_limit = '5'", "fault = { kind = 'hang', over = '1s' }", "fault.first = 1", "tags = [[]]"])
def test_both_refuse(brownout, text):
    assert not VALIDATOR.is_valid(tomllib.loads(text))
    assert brownout("validate", brownout.write("s.toml", text)).code == 2
