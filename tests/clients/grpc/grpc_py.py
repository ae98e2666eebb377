"""grpcio with a service config. The argument names a defect."""

import sys
from pathlib import Path

import grpc

sys.path[0] = str(Path(__file__).parents[2] / "harness/cli/http2/clients")
from shop import Shop, retrying

defect = sys.argv[1] if sys.argv[1:] else ""
timeout = None if defect == "no_deadline" else 45
reads = Shop(retryPolicy=retrying(attempts=5, initial="0.5s", multiplier=3, most="6s", codes=["UNAVAILABLE", "RESOURCE_EXHAUSTED"]))
writes = Shop()

try:
    print(reads.GetItem(["a7"], timeout=timeout))
    try:
        writes.Charge(["o1"], timeout=timeout)
    except grpc.RpcError as error:
        if defect != "retries_write" or error.code() != grpc.StatusCode.DEADLINE_EXCEEDED:
            raise
        writes.Charge(["o1"], timeout=timeout)
except grpc.RpcError as error:
    sys.exit(error.code().name)
