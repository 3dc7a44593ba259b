class ReasoningParserManager:
    @staticmethod
    def list_registered() -> list[str]:
        return ["deepseek_r1", "openai_gptoss", "qwen3"]
