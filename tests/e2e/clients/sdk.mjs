// Streams a reply with the named SDK. It acknowledges each piece, and the mock sends no more until it has.
const [name, baseURL] = process.argv.slice(2);
const { default: Client } = await import(name);
const client = new Client({ baseURL, apiKey: process.env.API_KEY, maxRetries: 0 });
const request = {
  model: "mock",
  max_tokens: 16,
  stream: true,
  messages: [{ role: "user", content: "Hello" }],
};
const api = name === "openai" ? client.chat.completions : client.messages;
for await (const event of await api.create(request)) {
  console.log(name === "openai" ? event.choices[0].delta.content : event.delta.text);
  await client.post("/acknowledge");
}
