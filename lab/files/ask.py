"""The end of `make demo`: a question from the public client, with the official SDK."""

import os

from openai import OpenAI

QUESTION = "In two sentences, what is a reverse proxy?"

client = OpenAI()
model = os.environ["OPENAI_MODEL"]
print(f"Asking {model} at {client.base_url}\n\n> {QUESTION}\n")
for chunk in client.chat.completions.create(
    model=model, messages=[{"role": "user", "content": QUESTION}], max_tokens=80, temperature=0, stream=True
):
    print(chunk.choices[0].delta.content or "", end="", flush=True)
print()
