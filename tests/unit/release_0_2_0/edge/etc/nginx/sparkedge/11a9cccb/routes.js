export default {
  "models": [
    {
      "name": "chat",
      "served_names": [
        "chat",
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "gpt-4o"
      ],
      "upstream": "vllm_backend",
      "max_model_len": 2048
    },
    {
      "name": "embedder",
      "served_names": [
        "embedder",
        "sentence-transformers/all-MiniLM-L6-v2"
      ],
      "upstream": "sparkedge_model_2",
      "max_model_len": 256
    }
  ],
  "clients": [
    {
      "name": "bob",
      "models": [
        "embedder"
      ]
    }
  ]
};
