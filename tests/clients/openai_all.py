"""Every ready route of the OpenAI mock, whole and streamed, through the SDK's own accumulators."""
from openai import OpenAI

client = OpenAI()
chat = dict(model="mock", messages=[{"role": "user", "content": "hi"}])
call = client.chat.completions.create(**chat).choices[0].message.tool_calls[0].function
with client.chat.completions.stream(**chat, stream_options={"include_usage": True}) as stream:
    streamed = stream.get_final_completion()
assert (call.name, call.arguments) == ("look_up", '{"city":"Oslo"}')
assert streamed.choices[0].message.tool_calls[0].function.arguments == call.arguments and streamed.usage.total_tokens > 0
assert client.chat.completions.create(**chat).choices[0].message.content == "It rains."

assert client.responses.create(model="mock", input="hi").output[0].arguments == call.arguments
for expected in ("", "It rains."):
    with client.responses.stream(model="mock", input="hi") as stream:
        assert stream.get_final_response().output_text == expected
assert client.responses.create(model="mock", input="hi").output_text == "It rains."

vectors = [item.embedding for item in client.embeddings.create(model="mock", input=["a", "b", "a"], dimensions=5).data]
assert vectors[0] == vectors[2] != vectors[1] and len(vectors[0]) == 5
