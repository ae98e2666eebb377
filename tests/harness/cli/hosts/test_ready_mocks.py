"""The mocks of S3, SQS, Elasticsearch and Stripe follow the rules of those services."""

import base64
import hashlib
import http.client
import json
import re

import pytest

pytestmark = pytest.mark.usefixtures("own_network")


@pytest.fixture
def mock(brownout, request):
    """Sends a request to the upstream of the test's scenario, and gives the status, the text and the headers."""
    with brownout.serve(request.param) as served:
        address = next(iter(served["upstreams"].values())).removeprefix("http://")

        def send(line, body="", **headers):
            connection = http.client.HTTPConnection(address, timeout=60)
            connection.request(*line.split(), body, {name.replace("_", "-"): value for name, value in headers.items()})
            reply = connection.getresponse()
            return reply.status, reply.read().decode(), reply.headers

        yield send


def serving(text):
    return pytest.mark.parametrize("mock", [text], indirect=True, ids=[""])


def element(tag, reply):
    return re.findall(f"<{tag}>([^<]*)<", reply[1])


S3 = serving("upstream.aws = { api = 'aws', host = ['store.test', '*.store.test', '*.other.test'] }")


@S3
def test_conditions_of_s3(mock):
    old, new = (mock("PUT /shop/a", text)[2]["ETag"] for text in ("one", "two"))
    past, future = "Mon, 01 Jan 2001 00:00:00 GMT", "Fri, 01 Jan 2100 00:00:00 GMT"
    reads = [{"If_Match": old}, {"If_Match": new.strip('"')}, {"If_None_Match": f"{old}, {new}"}, {"If_None_Match": old, "If_Modified_Since": future}, {"If_Modified_Since": future}, {"If_Unmodified_Since": past}]
    assert [mock("GET /shop/a", **headers)[0] for headers in reads] == [412, 200, 304, 200, 304, 412]
    assert [mock("PUT /shop/a", "three", If_Match=tag)[0] for tag in (old, new, new)] == [412, 200, 412]
    assert [mock(line, If_Match=old)[0] for line in ("PUT /shop/none", "DELETE /shop/a")] == [404, 412]
    assert mock("PUT /shop/b", x_amz_copy_source="shop/a", x_amz_copy_source_if_match=old)[0] == 412
    assert element("Code", mock("GET /shop/a", Range="bytes=9-")) == ["InvalidRange"]


@S3
def test_checksums_of_s3(mock):
    # The check values that catalogues of CRCs give for these nine digits.
    sums = {"crc32": "cbf43926", "crc32c": "e3069283", "crc64nvme": "ae8b14860a799888", "sha256": hashlib.sha256(b"123456789").hexdigest()}
    for name, value in sums.items():
        stated = {f"x_amz_checksum_{name}": base64.b64encode(bytes.fromhex(value)).decode()}
        assert [element("Code", mock("PUT /shop/a", body, **stated)) for body in ("123456789", "123456780")] == [[], ["BadDigest"]]
    assert mock("GET /shop/a", x_amz_checksum_mode="ENABLED")[2]["x-amz-checksum-sha256"] == stated["x_amz_checksum_sha256"]
    chunks = "9\r\n{}\r\n0\r\nx-amz-checksum-crc32:y/Q5Jg==\r\n\r\n"
    assert [mock("PUT /shop/b", chunks.format(body), x_amz_content_sha256="STREAMING-UNSIGNED-PAYLOAD-TRAILER")[0] for body in ("123456789", "123456780")] == [200, 400]
    assert mock("PUT /shop/b", "x", Content_MD5="A" * 22 + "==")[0] == mock("PUT /shop/b", "x", x_amz_content_sha256=sums["sha256"])[0] == 400
    assert mock("GET /shop/b")[1] == "123456789"


@S3
def test_parts_of_s3(mock):
    upload = "/shop/big?uploadId=" + element("UploadId", mock("POST /shop/big?uploads"))[0]
    bodies = ["a" * (5 << 20), "b", "c"]
    tags = [mock(f"PUT {upload}&partNumber={n}", body)[2]["ETag"] for n, body in enumerate(bodies, 1)]
    parts = [f"<Part><PartNumber>{n}</PartNumber><ETag>{tag.replace(chr(34), '&#34;')}</ETag></Part>" for n, tag in enumerate(tags, 1)]
    assert element("Size", mock(f"GET {upload}")) == [str(len(body)) for body in bodies] and element("Key", mock("GET /shop?uploads")) == ["big"]
    assert element("Code", mock(f"POST {upload}", "".join(parts))) == ["EntityTooSmall"]
    digests = b"".join(hashlib.md5(body.encode()).digest() for body in bodies[:2])
    assert element("ETag", mock(f"POST {upload}", "".join(parts[:2]))) == [f'"{hashlib.md5(digests).hexdigest()}-2"']


@S3
def test_metadata_and_listings_of_s3(mock):
    mock("PUT /shop/a%26b%20c", "x", Cache_Control="no-cache", Content_Encoding="br,aws-chunked", x_amz_meta_by="ann")
    mock("PUT /shop/kept", x_amz_copy_source="/shop/a%26b%20c", x_amz_meta_by="bob")
    mock("PUT /shop/new", x_amz_copy_source="/shop/kept", x_amz_meta_by="bob", x_amz_metadata_directive="REPLACE")
    shown = [[mock(f"HEAD /shop/{key}")[2][name] for name in ("Cache-Control", "Content-Encoding", "x-amz-meta-by")] for key in ("kept", "new")]
    assert shown == [["no-cache", "br", "ann"], [None, None, "bob"]] and mock("PUT /shop/new", x_amz_copy_source="/shop/new")[0] == 400
    assert element("IsTruncated", mock("GET /shop?max-keys=0")) == ["false"] and mock("DELETE /shop")[0] == 409
    mock("POST /shop?delete", "<Delete><Object><Key>a&amp;b c</Key></Object><Object><Key>new</Key></Object></Delete>")
    assert element("Key", mock("GET /shop")) == ["kept"] and element("Name", mock("GET /")) == ["shop"]


@S3
def test_a_bucket_in_the_name_of_the_host(mock):
    for host in ("my.shop.store.test", "second.store.test"):
        mock("PUT /a.txt", host, Host=host)
    assert mock("GET /my.shop/a.txt", Host="store.test")[1] == mock("GET /a.txt", Host="my.shop.s3.eu-west-1.other.test")[1] == "my.shop.store.test"
    assert element("Key", mock("GET /?list-type=2", Host="second.store.test")) == ["a.txt"]
    mock("PUT /b", "unlisted", Host="shop.other.test")
    assert mock("GET /b", Host="shop.other.test")[1] == "unlisted"


@pytest.mark.parametrize(("status", "body", "failed"), [
    (400, "<Error><Code>RequestTimeout</Code></Error>", set()),
    (403, '{"__type": "com.amazonaws.sqs#RequestThrottled"}', set()),
    (400, '{"__type": "ValidationException", "message": "Throttling is not a field"}', {"stops_on_permanent"}),
])
def test_the_codes_that_aws_retries(brownout, status, body, failed):
    text = f"expect.outcome = 'any'\nfault = {{ kind = 'status', status = {status}, body = '{body}', first = 2 }}"
    assert brownout.run(text, ["curl", "-fsS", "--retry", "3", "--retry-all-errors", "{{upstream.url}}"]).failed == failed


@serving("route.sqs.send = { request = 'POST /', batch = 'sqs' }")
def test_limits_of_sqs(mock):
    def code(ids, size=1):
        return json.loads(mock("POST /", json.dumps({"Entries": [{"Id": one, "MessageBody": "x" * size} for one in ids]}))[1]).get("__type", "").partition("#")[2]

    assert [code("0123456789"), code("0123456789a"), code("aa"), code("a."), code(""), code("ab", 600_000)] == [
        "", "TooManyEntriesInBatchRequest", "BatchEntryIdsNotDistinct", "InvalidBatchEntryId", "EmptyBatchRequest", "BatchRequestTooLong"]


@serving("route.search.bulk = { request = 'POST /{index}/_bulk', batch = 'elasticsearch' }")
def test_conflicts_of_elasticsearch(mock):
    def statuses(*actions, index="stock"):
        lines = "".join(json.dumps({verb: {"_id": "1", **options}}) + "\n" + "{}\n" * (verb != "delete") for verb, options in actions)
        answer = json.loads(mock(f"POST /{index}/_bulk", lines)[1])
        return [next(iter(item.values()))["status"] for item in answer["items"]], answer["errors"]

    assert statuses(("create", {}), ("index", {})) == ([201, 200], False) and statuses(("create", {}), index="other") == ([201], False)
    assert statuses(("create", {}), ("update", {"if_seq_no": 0}), ("update", {"if_seq_no": 1}), ("index", {"version": 3})) == ([409, 409, 200, 409], True)
    assert statuses(("delete", {}), ("delete", {})) == ([200, 404], False) and statuses(("update", {}), ("create", {})) == ([404, 201], True)


@pytest.mark.parametrize(("options", "change", "failed"), [
    ({}, {"script": {"source": "ctx._source.sold += 1"}}, {"no_duplicates"}),
    ({"if_seq_no": 4}, {"script": {"source": "ctx._source.sold += 1"}}, set()),
    ({}, {"doc": {"sold": 1}}, set()),
])
def test_a_script_of_elasticsearch_runs_again(brownout, options, change, failed):
    brownout.write("bulk", json.dumps({"update": {"_id": "1", **options}}) + "\n" + json.dumps(change) + "\n")
    text = "route.upstream.bulk = { request = 'POST /_bulk', batch = 'elasticsearch' }\nfault = { kind = 'status', status = 504, commit = true, first = 1 }"
    done = brownout.run(text, ["curl", "-fso", "/dev/null", "--retry", "2", "--data-binary", "@bulk", "{{upstream.url}}/_bulk"])
    assert done.failed - {"same_result"} == failed, done.text


@serving("""
    route.stripe.pay = { request = 'POST /pay', effect = true, idempotency = 'stripe' }
    route.stripe.declined = { request = 'POST /pay', match.form.card = 'bad', status = 402, idempotency = 'stripe' }
    route.stripe.invalid = { request = 'POST /pay', match.form.card = 'odd', status = 400, idempotency = 'stripe' }
""")
def test_stripe_stores_a_decline_and_no_error_of_validation(mock):
    replies = [mock("POST /pay", f"card={card}", Idempotency_Key=key) for card, key in [("bad", "a"), ("bad", "a"), ("good", "a"), ("odd", "b"), ("good", "b")]]
    assert [(status, headers["Idempotent-Replayed"]) for status, _, headers in replies] == [(402, None), (402, "true"), (400, None), (400, None), (200, None)]


@serving("""route.web.file = { request = 'GET /file', body = '0123456789', ranges = true, headers.ETag = '"v2"' }""")
def test_a_range_of_another_version(mock):
    assert [mock("GET /file", Range="bytes=3-", If_Match=tag)[0] for tag in ('"v1"', '"v2"', 'W/"v2"', "*")] == [412, 206, 412, 206]
