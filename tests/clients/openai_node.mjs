// The Node SDK: a chat, a stream through its accumulator, and embeddings, which it asks for in base64.
import assert from 'node:assert';
import OpenAI from 'openai';

const client = new OpenAI();
const chat = {model: 'mock', messages: [{role: 'user', content: 'hi'}]};
assert.equal((await client.chat.completions.create(chat)).choices[0].message.tool_calls[0].function.name, 'look_up');
const streamed = await client.chat.completions.stream(chat).finalMessage();
assert.equal(streamed.tool_calls[0].function.arguments, '{"city":"Oslo"}');
assert.equal((await client.embeddings.create({model: 'mock', input: 'a'})).data[0].embedding.length, 8);
