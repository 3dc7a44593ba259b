class ToolParserManager:
    @staticmethod
    def list_registered() -> list[str]:
        return ["hermes", "openai", "qwen3_coder", "qwen3_xml"]
