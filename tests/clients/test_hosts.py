"""Clients from conda-forge, each with its host written into it."""

import pytest
from conftest import brownout, own_network  # noqa: F401 (fixtures)

pytestmark = pytest.mark.usefixtures("own_network")
URL = "https://api.shop.test/item"
AIOHTTP = f"""
import aiohttp, asyncio
async def main():
    async with aiohttp.ClientSession(raise_for_status=True) as session, session.get('{URL}') as reply:
        print(await reply.json())
asyncio.run(main())"""
CLIENTS = {
    "requests": f"import requests; reply = requests.get('{URL}'); reply.raise_for_status(); print(reply.json())",
    "httpx": f"import httpx; print(httpx.get('{URL}').raise_for_status().json())",
    "aiohttp": AIOHTTP,
}


@pytest.mark.parametrize("name", CLIENTS)
def test_a_python_client_is_audited_with_no_file(brownout, name):
    twice = ["sh", "-c", '"$@" || { sleep 1; "$@"; }', "sh", "python", "-c", CLIENTS[name]]
    done = brownout("audit", "--intercept", "api.shop.test", "--filter", "503_once", "--", *twice)
    assert done.code == 0 and [exchange["status"] for exchange in done.run["exchanges"]] == [503, 200], done.text


def test_the_card_of_rclone_has_its_documented_defaults(brownout):
    """`rclone help flags` gives them: --retries 3, --retries-sleep 0s and --timeout 5m0s."""
    done = brownout("audit", "--intercept", "api.shop.test", "--", "rclone", "--config", "/dev/null", "copyurl", URL, "--stdout")
    policy = done.results["policy"]
    assert (policy["attempts"], policy["curve"], policy["timeout_ms"]) == (3, "none", pytest.approx(300_000, rel=0.01)), done.text
    # It prints the half of a reply that was cut, and then the whole.
    assert done.failed == {"retry_after", "same_result", "stops_on_permanent"}
    assert {scenario["clock"] for scenario in done.results["scenarios"]} == {"warp"}
