"""Google's SDK. With no argument, every ready route; with one, a call or a stream whose error it prints."""
import sys

import pydantic
from google import genai
from google.genai import errors, types

client = genai.Client(http_options=types.HttpOptions(retry_options=types.HttpRetryOptions(attempts=2) if sys.argv[1:] == ["retries"] else None))
ask = dict(model="gemini-mock", contents="hi")
if sys.argv[1:]:
    try:
        list(client.models.generate_content_stream(**ask)) if sys.argv[1] == "stream" else client.models.generate_content(**ask)
    except errors.APIError as error:
        print(type(error).__name__, error.code, error.status)
    sys.exit()


class Forecast(pydantic.BaseModel):
    city: str
    days: int = pydantic.Field(ge=3)
    wind: list[int | str] = pydantic.Field(min_length=2)


def look_up(city: str, days: list[int]) -> str:
    """The weather."""
    called.append((city, days))
    return "rain"


called = []
assert client.models.generate_content(**ask).text == "Hello world"
chunks = list(client.models.generate_content_stream(**ask))
assert "".join(chunk.text for chunk in chunks) == "Hello world" and chunks[-1].usage_metadata.total_token_count > 0
assert client.models.generate_content(**ask, config={"tools": [look_up]}).text == "Hello world" and called == [("city", [1])]
assert client.models.generate_content(**ask, config={"response_mime_type": "application/json", "response_schema": Forecast}).parsed.days == 3
assert client.models.count_tokens(**ask).total_tokens > 0
assert [len(one.values) for one in client.models.embed_content(model="mock", contents=["a", "b"], config={"output_dimensionality": 5}).embeddings] == [5, 5]
