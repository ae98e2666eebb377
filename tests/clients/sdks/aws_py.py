"""boto3. argv[1] says what it does."""
import io, sys

import boto3
from boto3.s3.transfer import TransferConfig
from botocore.config import Config
from botocore.exceptions import ClientError


def client(service, attempts=3):
    return boto3.client(service, config=Config(retries={"mode": "standard", "total_max_attempts": attempts}))


def objects():
    s3, big = client("s3"), bytes(range(256)) * 45_000
    parts = TransferConfig(multipart_threshold=5 << 20, multipart_chunksize=5 << 20)
    s3.put_object(Bucket="shop", Key="a/b & c.txt", Body=b"hello", Metadata={"by": "me"})
    s3.upload_fileobj(io.BytesIO(big), "shop", "big", Config=parts)
    s3.download_fileobj("shop", "big", back := io.BytesIO(), Config=parts)
    s3.copy_object(Bucket="shop", Key="copy", CopySource="shop/a/b & c.txt")
    s3.copy({"Bucket": "shop", "Key": "big"}, "other", "in parts", Config=parts)
    s3.put_object(Bucket="other", Key="whole", Body=big)
    pages = s3.get_paginator("list_objects_v2").paginate(Bucket="other", PaginationConfig={"PageSize": 1})
    assert [s3.get_object(Bucket="other", Key=page["Contents"][0]["Key"])["Body"].read() == big for page in pages] == [True, True]
    assert back.getvalue() == big and s3.get_object(Bucket="shop", Key="copy")["Body"].read() == b"hello"
    assert s3.head_object(Bucket="shop", Key="a/b & c.txt")["Metadata"] == {"by": "me"}
    s3.delete_object(Bucket="shop", Key="copy")
    listed = s3.list_objects_v2(Bucket="shop", Delimiter="/")
    assert ([one["Key"] for one in listed["Contents"]], listed["CommonPrefixes"]) == (["big"], [{"Prefix": "a/"}])
    try:
        s3.get_object(Bucket="shop", Key="copy")
    except s3.exceptions.NoSuchKey:
        print("all is there")


def upload(aborts=True):
    s3, where = client("s3"), dict(Bucket="shop", Key="big")
    where["UploadId"] = s3.create_multipart_upload(**where)["UploadId"]
    try:
        part = s3.upload_part(**where, PartNumber=1, Body=b"hello")
        s3.complete_multipart_upload(**where, MultipartUpload={"Parts": [{"PartNumber": 1, "ETag": part["ETag"]}]})
    except Exception:
        if aborts:
            s3.abort_multipart_upload(**where)
        raise


def errors():
    for ask in (lambda: client("s3", 2).get_object(Bucket="shop", Key="a"), client("dynamodb", 2).list_tables, client("sqs", 2).list_queues,
                client("sts", 2).get_caller_identity, client("ec2", 2).describe_regions, client("lambda", 2).list_functions, client("cloudwatch", 2).list_metrics):
        try:
            ask()
        except ClientError as error:
            print(error.response["Error"]["Code"], error.response["ResponseMetadata"]["RetryAttempts"])


def queue():
    entries, sqs = [{"Id": str(n), "MessageBody": f"job {n}"} for n in range(3)], client("sqs")
    while entries:
        failed = {one["Id"] for one in sqs.send_message_batch(QueueUrl="http://sqs.test/1/jobs", Entries=entries)["Failed"]}
        entries = [entry for entry in entries if entry["Id"] in failed]


{"objects": objects, "upload": upload, "never-aborts": lambda: upload(False), "errors": errors, "queue": queue}[sys.argv[1]]()
