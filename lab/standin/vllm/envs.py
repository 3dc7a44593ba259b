"""The variables that the collection's probe finds."""

environment_variables = dict.fromkeys(
    (
        "VLLM_ALLOW_LONG_MAX_MODEL_LEN",
        "VLLM_API_KEY",
        "VLLM_CACHE_ROOT",
        "VLLM_CPU_OMP_THREADS_BIND",
        "VLLM_ENGINE_READY_TIMEOUT_S",
        "VLLM_HOST_IP",
        "VLLM_HTTP_TIMEOUT_KEEP_ALIVE",
        "VLLM_LOGGING_LEVEL",
        "VLLM_NO_USAGE_STATS",
        "VLLM_TARGET_DEVICE",
    )
)
