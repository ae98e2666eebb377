"""Tool calls and text from the Anthropic mock, whole and streamed."""
from anthropic import Anthropic

messages = Anthropic().messages
ask = dict(model="mock", max_tokens=16, messages=[{"role": "user", "content": "hi"}])
assert messages.create(**ask).content[0].input == {"city": "Oslo"}
with messages.stream(**ask) as stream:
    message = stream.get_final_message()
assert (message.stop_reason, message.content[0].name, message.content[0].input) == ("tool_use", "look_up", {"city": "Oslo"})
with messages.stream(**ask) as stream:
    assert stream.get_final_text() == "It rains." and stream.get_final_message().usage.output_tokens > 0
