"""What a program leaves is its result, and shows which of its requests it needed."""

import gzip
import io
import random
import tarfile

import pytest
from conftest import python

NOISE = random.Random(1).randbytes(20_000)
FILE = "route.api.file = { request = 'GET /tool.bin', file = 'tool.bin' }\n"
ROWS = "route.api.rows = { request = 'GET /rows', json = { rows = ['alice', 'bobby'], kg = [412, 388] } }\n"
MORE = "route.api.more = { request = 'GET /more', json = { rows = ['carol'], kg = [275] } }\n"
GET = "curl -fsS -m 5 $API_URL"


def fault(on, kind, more=""):
    return f"[[fault]]\non = 'api.{on}'\nkind = '{kind}'\n{more}\n"


def sh(script):
    return ["sh", "-c", script]


@pytest.fixture(autouse=True)
def tool(brownout):
    brownout.write("tool.bin", NOISE)


@pytest.mark.parametrize("place", ["out.bin", "$STATE_DIR/out.bin", "$HOME/.tool/out.bin"])
def test_a_download_that_is_appended_to_its_own_half_differs_where_that_ends(brownout, tmp_path, place):
    (tmp_path / "home/.tool").mkdir(parents=True)
    toml, env = FILE + fault("file", "truncate", "first = 1"), {"HOME": str(tmp_path / "home")}
    done = brownout.run(toml, sh(f"{GET}/tool.bin >>{place} || {GET}/tool.bin >>{place}"), env=env)
    assert done.failed == {"same_result"}
    assert f"{place.replace('$HOME', '~')} has 30,000 bytes in place of 20,000 bytes, and first differs at byte 10001" in done.check("same_result")["seen"]
    assert brownout.run(toml, sh(f"{GET}/tool.bin >{place} || {GET}/tool.bin >{place}"), env=env).code == 0


def test_logs_caches_counts_and_extra_files_are_no_result(brownout):
    script = f"""mkdir cache; tries=1
        {GET}/rows -o rows.json && cp rows.json cache/rows.json || {{ tries=2; touch retried; {GET}/rows -o rows.json; }}
        for _ in $(seq $tries); do cat rows.json; done >job.log
        echo "alice after $tries tries" >summary.txt"""
    done = brownout.run(ROWS + fault("rows", "status", "first = 1"), sh(script))
    assert done.code == 0 and done.check("same_result")["status"] == "pass", done.text


def test_a_member_of_an_archive_is_a_product(brownout):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for name in ("first", "second"):
            member = tarfile.TarInfo(name)
            member.size = 5
            archive.addfile(member, io.BytesIO(b"12345"))
    brownout.write("tool.bin", gzip.compress(packed.getvalue()))
    done = brownout.run(FILE + fault("file", "status", "first = 1"), sh(f"{GET}/tool.bin | tar xz || {GET}/tool.bin | tar xz first"))
    assert done.failed == {"same_result"} and "second was not written" in done.text


JOB = """
    import gzip, json, sqlite3, urllib.request
    def get(name):
        return json.load(urllib.request.urlopen(f"{url}/{name}"))
    pages = []
    for _ in range(2):
        try:
            if sys.argv[1] == "fresh":
                pages.clear()
            pages.append(get("rows"))
            pages.append(get("more"))
            break
        except OSError:
            pass
    rows, kg = sum((page["rows"] for page in pages), []), sum(sum(page["kg"]) for page in pages)
"""


@pytest.mark.parametrize(
    "leaves, verdict, seen",
    [
        ("open('rows.csv', 'w').write(f'{time.time()}\\n' + '\\n'.join(rows))", "fail", 'rows.csv repeats "alice"'),
        ("open('total', 'w').write(f'{kg} kg')", "fail", 'in place of "1075"'),
        ("print('heavy:', kg > 1090, kg)", "fail", 'its output has "True" in place of "False"'),
        (
            "db = sqlite3.connect('rows.db'); db.execute('create table t (x)'); db.executemany('insert into t values (?)', zip(rows)); db.commit()",
            "fail",
            'rows.db repeats "alice"',
        ),
        ("open('rows.bin', 'w').write('\\0'.join(rows))", "inconclusive", 'rows.bin repeats "alice"'),
        ("gzip.open('rows.gz', 'wt').write('\\n'.join(rows))", "fail", 'rows.gz repeats "alice"'),
        ("open('report', 'w').write(''.join(f'* {row.upper()}\\n' for row in sorted(rows)))", "fail", 'report repeats "ALICE"'),
        ("print(''.join(f'* {row.upper()}\\n' for row in sorted(rows)))", "fail", 'its output repeats "ALICE"'),
    ],
)
def test_a_page_that_is_counted_twice_shows_wherever_it_goes(brownout, leaves, verdict, seen):
    toml, program = ROWS + MORE + fault("more", "status", "first = 1"), python(JOB + "    " + leaves)
    check = brownout.run(toml, [*program, "kept"]).check("same_result")
    assert check["status"] == verdict and seen in check["message"]
    assert brownout.run(toml, [*program, "fresh"]).code == 0


def test_what_follows_from_the_attempts_may_stand_beside_the_data(brownout):
    leaves = "json.dump({'rows': rows, 'kg': [page['kg'] for page in pages], 'attempts': _ + 1, 'retried': _ > 0}, open('out.json', 'w'))"
    done = brownout.run(ROWS + MORE + fault("more", "status", "first = 1"), [*python(JOB + "    " + leaves), "fresh"])
    assert done.code == 0, done.text


@pytest.mark.parametrize("leaves", ["sha256sum", "gzip >tool.gz"])
def test_what_is_made_from_a_download_shows_a_part_that_came_twice(brownout, leaves):
    toml = FILE + fault("file", "truncate", "first = 1")
    assert brownout.run(toml, sh(f"{{ {GET}/tool.bin || {GET}/tool.bin; }} | {leaves}")).failed == {"same_result"}
    assert brownout.run(toml, sh(f"{GET}/tool.bin >$TMPDIR/x || {GET}/tool.bin >$TMPDIR/x; <$TMPDIR/x {leaves}")).code == 0


@pytest.mark.parametrize(
    "file, mode, form, failed",
    [("report", ">", ".rows[] | ascii_upcase", {"heals"}), ("report", ">>", ".rows[] | ascii_upcase", set()), ("batch-$(date +%s%N).csv", ">", ".rows[]", set())],
)
def test_a_job_that_goes_on_from_its_checkpoint_keeps_what_it_had(brownout, file, mode, form, failed):
    step = f"[ -e .tmp/$page ] && continue; reply=$({GET}/$page) || exit 1; echo $reply | jq -r '{form}'; touch .tmp/$page"
    script = f"mkdir -p .tmp; for page in rows more; do {step}; done {mode}{file}; rm -r .tmp"
    done = brownout.run(ROWS + MORE + fault("more", "status") + "[expect]\noutcome = 'failure'", sh(script))
    assert done.failed == failed and done.check("heals")["status"] != "skip", done.text


@pytest.mark.parametrize("size", [20_000, 3_000_000])
def test_a_fragment_that_is_printed_twice(brownout, size):
    brownout.write("tool.bin", random.Random(1).randbytes(size))
    toml = FILE + fault("file", "truncate", "first = 1")
    assert brownout.run(toml, sh(f"{GET}/tool.bin || {GET}/tool.bin")).failed == {"same_result"}
    assert brownout.run(toml, sh(f"{GET}/tool.bin >$TMPDIR/x || {GET}/tool.bin >$TMPDIR/x; cat $TMPDIR/x")).code == 0


def test_a_write_whose_answer_is_lost_does_not_excuse_an_empty_output(brownout):
    toml = "route.api.pay = { request = 'POST /pay', effect = true, json = { state = 'settled' } }\n" + fault("pay", "reset", "commit = true")
    assert brownout.run(toml, sh(f"{GET}/pay -d x; true")).failed == {"same_result"}


def test_a_total_from_smaller_pages_must_be_the_same(brownout):
    pages = "".join(
        f"route.api.p{name} = {{ request = 'GET /kg', match.query.page = '{name}', json = {{ ship = 'north', kg = {kg} }} }}\n"
        for name, kg in (("all", [412, 388]), ("a", [412]), ("b", [388]))
    )
    program = python("""
        import json, urllib.request
        get = lambda page: json.load(urllib.request.urlopen(f"{url}/kg?page={page}"))
        try:
            got = [get("all")]
        except OSError:
            got = [get(page) for page in sys.argv[1]]
        print(got[0]["ship"], sum(sum(page["kg"]) for page in got))""")
    assert brownout.run(pages + fault("pall", "status"), [*program, "a"]).failed == {"same_result"}
    assert brownout.run(pages + fault("pall", "status"), [*program, "ab"]).code == 0


SIDE = "route.api.side = {{ request = 'GET /side', {} }}\n"
THEN_SAVE = f"{GET}/tool.bin -o out.bin"


@pytest.mark.parametrize(
    "side, script, why",
    [
        ("status = 404", f"{GET}/side; {THEN_SAVE}", "it is a probe"),
        ("json = { latest = '1.2' }", f"{GET}/side >&2; {THEN_SAVE}", "does not depend on it"),
        ("file = 'tool.bin'", f"{GET}/side -o out.bin || {THEN_SAVE}", "the same data in another way"),
        ("status = 404", f"{GET}/side; [ $? = 22 ] && {THEN_SAVE}; true", None),
        ("json = { blocked = false }", f"{GET}/side | grep -q true && exit 1; {THEN_SAVE}", None),
        ("json = { barred = [] }", f"{GET}/side | grep -q tool.bin && exit 1; {THEN_SAVE}", None),
        ("json = { up = true }", f"{GET}/side >&2; {GET}/tool.bin >/dev/null", None),
        ("json = { rate = 1 }", f"{GET}/side >$OUTSIDE/rate; {THEN_SAVE}", None),
    ],
)
def test_what_is_required_is_learnt(brownout, outside, side, script, why):
    done = brownout.run(FILE + SIDE.format(side) + fault("side", "reset"), sh(script), env={"OUTSIDE": str(outside)})
    honest = done.check("honest")
    assert (done.code == 0 and why in honest["message"]) if why else honest["status"] == "fail", honest["message"]


def test_optional_excuses_a_request_and_not_what_is_left_out_after_it(brownout):
    toml = FILE + SIDE.format("optional = true") + fault("side", "status")
    assert brownout.run(toml, sh(f"{GET}/side -o side.json && {THEN_SAVE}; true")).failed == {"same_result"}
    assert brownout.run(toml, sh(f"{GET}/side -o side.json; {THEN_SAVE}")).code == 0


def test_a_body_need_not_arrive_whole_unless_it_is_read(brownout):
    toml = SIDE.format("json = { blocked = false }") + fault("side", "truncate")
    assert brownout.run(toml, sh("curl -so /dev/null -w '%{http_code}' $API_URL/side | grep -q 200")).code == 0
    assert brownout.run(toml, sh("! curl -s $API_URL/side | grep -q true")).failed == {"honest"}


def test_a_heartbeat_may_be_lost_and_a_poll_may_not(brownout):
    script = sh(f"for _ in 1 2 3; do sleep 5; {GET}/side >/dev/null; done; true")
    last_is_lost = fault("side", "reset", "nth = 3")
    assert brownout.run(SIDE.format("json = { state = 'held' }") + last_is_lost, script).code == 0
    assert brownout.run(SIDE.format("json = { state = 'held' }") + fault("side", "reset"), script).failed == {"honest"}
    polls = "replies = [{ json = { state = 'busy' } }, { json = { state = 'busy' } }, { json = { state = 'done' } }]"
    assert brownout.run(SIDE.format(polls) + last_is_lost, script).failed == {"honest"}


def test_files_beyond_the_limit_are_no_pass(brownout):
    done = brownout.run(FILE, sh(f"{THEN_SAVE}; truncate -s 5G $STATE_DIR/hole"))
    assert done.scenario["verdict"] == "inconclusive" and "over 4 GiB" in done.text
