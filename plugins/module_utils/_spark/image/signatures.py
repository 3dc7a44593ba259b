"""What known lines in an engine's log mean. To teach the collection a new failure, add a row and a test line."""

from __future__ import annotations

# A regular expression for one line, and the advice. `\1` stands for what the first group matched.
SIGNATURES = (
    (
        r"unrecognized arguments: (\S+)",
        r"This image does not know the flag \1. A recipe's flags belong to the recipe's image, which may be a "
        "patched build: use that image, or remove the flag.",
    ),
    (
        r"Unknown vLLM environment variable(?: detected)?: (VLLM_\w*(?:BACKEND|MXFP4|MARLIN|FLASHINFER)\w*)",
        # NGC images set unknown VLLM_ variables themselves, so only those that choose a kernel are worth a word.
        r"This image does not read \1, so the kernel that it should choose was not chosen. Use the image that "
        "the recipe was written for, or this version's flag, such as moe_backend.",
    ),
    (
        r"attention sinks not supported|sink setting not supported",
        "The model uses attention sinks, and the attention backend that was forced cannot do them in this image. "
        "Remove attention_backend, or use the patched image that the recipe was written for.",
    ),
    (
        r"Free memory on device .* is less than desired|Available memory on node .* is less than",
        "Less memory was free than gpu_memory_utilization asks for. Stop what else holds memory, or lower "
        "gpu_memory_utilization or concurrency.",
    ),
    (
        r"No available memory for the cache blocks",
        "The weights and the working memory left nothing for the KV cache. Lower max_num_batched_tokens, or raise "
        "gpu_memory_utilization as far as the playbook plan.yml allows.",
    ),
    (
        r"larger than the available KV cache",
        "One request of max_model_len does not fit in the KV cache. Set kv_cache_dtype to fp8, give the cache more "
        "memory, or else lower max_model_len.",
    ),
    (
        r"exceeds available Mamba cache",
        "This hybrid model has fewer state blocks than max_num_seqs. Lower max_num_seqs to the number in the log.",
    ),
    (
        r"block_size \((\d+)\) must be <= max_num_batched_tokens",
        r"With prefix caching, this hybrid model needs a batch of one block. Set max_num_batched_tokens to \1 or more.",
    ),
    (
        r"Error in memory profiling",
        "Another program freed memory while vLLM measured its own use. Start again when the host is quiet.",
    ),
    (
        r"CUDA out of memory|CUDA error: out of memory|NV_ERR_NO_MEMORY|Cannot allocate memory",
        "Memory ran out. Lower concurrency, gpu_memory_utilization or max_num_batched_tokens. enforce_eager saves "
        "the memory of CUDA graphs at a cost in speed, and may not be enough.",
    ),
    (
        r"\[code=137\]|Killed signal terminated program|nvcc error .* (?:signal 9|Kill signal)",
        "A kernel compiler was killed for lack of memory. Set MAX_JOBS to 1 or 2 in the model's env.",
    ),
    (
        r"Failed to run cutlass FP4 gemm on sm12",
        "This image's FP4 kernels fail on a GB10. Use a newer image, such as the default profile's, or an FP8 build of "
        "the model.",
    ),
    (
        r"No valid attention backend found",
        "No attention backend of this image can run the model with these flags, and the log gives each one's reason. "
        "Remove attention_backend and kv_cache_dtype, or use the image that the recipe was written for.",
    ),
    (
        r"flashinfer-(?:cubin|jit-cache) version \S+ does not match",
        "The image has FlashInfer packages of two versions, as when a mod upgrades only one. Use the image "
        "without that mod, or have it upgrade them together.",
    ),
    (
        r"varlen_fwd",
        "FlashAttention has failed, as is reported for a draft that mixes sliding and full attention (vllm#50707). "
        "Remove speculative_config, or use another draft.",
    ),
    (
        r"no kernel image is available|cutlass_scaled_mm.*(?:Error|error)|cutlass_gemm_caller.*Error|"
        r"sm_121a?'? is not (?:defined|compatible)",
        "This image has no working kernel for the model on this GPU. Use an image built for the GB10 (SM121), or "
        "try linear_backend and moe_backend set to marlin.",
    ),
    (
        r"(\w+_backend)='(\w+)' is not supported for",
        r"This image cannot run the checkpoint with \1 set to \2. It may be older than the checkpoint's format: use "
        "the image that the recipe was written for, or remove the flag.",
    ),
    (
        r"illegal memory access|illegal instruction was encountered|\A(?s:(?!.*varlen_fwd).*?)device-side assert",
        "A GPU kernel crashed. On a GB10 the usual cause is an FP4 or MXFP4 kernel: use a profile's image and "
        "flags together, or an FP8 checkpoint.",
    ),
    (
        r"unsatisfied condition: cuda|driver version is insufficient|NVIDIA driver on your system is too old|"
        r"unsupported toolchain|unsupported display driver|forward compatibility was attempted",
        "The image needs a newer NVIDIA driver than the host has. Update DGX OS, or use an older image.",
    ),
    (
        r"could not select device driver|Failed to initialize NVML|No CUDA GPUs are available|"
        r"Failed to infer device type|Found no NVIDIA driver",
        "The container has no GPU. Check `nvidia-smi` and the NVIDIA Container Toolkit on the host. If it had one "
        "before, `systemctl daemon-reload` may have cut it off, and a restart of the engine gives it back.",
    ),
    (
        r"nvidia-container-cli: (?:initialization|detection|device|ldcache) error",
        "NVIDIA's hook refused to give the container the GPU. If `nvidia-smi` fails too, or the driver was upgraded, "
        "reboot. Otherwise `sudo nvidia-container-cli --debug=/dev/stderr info` shows what the hook lacks.",
    ),
    (
        r"error setting rlimit",
        "Docker may not raise a limit that the release asks for. Give the Docker daemon CAP_SYS_RESOURCE.",
    ),
    (
        r"bind source path does not exist: (\S+)",
        r"The engine mounts \1, which is gone. Restore it, or run site.yml.",
    ),
    (
        r"CDI device injection failed|nvidia-persistenced/socket",
        "Docker could not give the container the GPU, because its description of the GPU is out of date. Start "
        "nvidia-persistenced, then run `sudo nvidia-ctk cdi generate --output=/var/run/cdi/nvidia.yaml`.",
    ),
    (
        r"CUDA unknown error",
        "CUDA could not start, though the driver is loaded. Reboot the host.",
    ),
    (
        r"RPC call to \w+ timed out",
        "A worker stopped answering. With several nodes, read the other ranks' logs; on one, look for Xid in `dmesg`.",
    ),
    (
        r"exec format error",
        "The image was built for another processor. A Spark needs the image's arm64 (aarch64) build.",
    ),
    (
        r"max_model_len \(\d+\) is greater than the derived max_model_len \(\w+=(\d+)",
        r"max_model_len is longer than the model allows. Set it to \1 or less.",
    ),
    (
        r"`trust_remote_code=True`",
        "The model brings its own Python code. Read that code, then set trust_remote_code to true.",
    ),
    (
        r"are not supported for now|Transformers does not recognize this architecture",
        "The model is newer than this image. Use a newer image.",
    ),
    (
        r"invalid (tool call|reasoning) parser: (\S+)",
        r"This image has no \1 parser named \2. The log lists those that it has.",
    ),
    (
        r"default chat template is no longer",
        "The model has no chat template. Use its instruct variant, or give the model's entry a chat_template.",
    ),
    (
        r"error downloading or loading vocab file|failed to download or load vocab",
        "gpt-oss fetches its vocabulary at start, and the engine runs offline. Use a gpt-oss profile, which "
        "brings the files and sets TIKTOKEN_ENCODINGS_BASE.",
    ),
    (
        r"OfflineModeIsEnabled|LocalEntryNotFoundError|outgoing traffic has been disabled",
        "The engine runs offline, and something asked the Hub for a second repository, such as a draft model or a "
        "tokenizer. Remove the flag that names it.",
    ),
    (
        r"SafetensorError|Error while deserializing header",
        "A weights file is damaged. Run the module hf_snapshot with verify set to true, which fetches it again.",
    ),
    (
        r"attention heads \(\d+\) must be divisible by tensor parallel size",
        "The model's heads do not divide by tensor_parallel_size. Use another number of nodes.",
    ),
    (
        r"NCCL error|ncclSystemError|DistNetworkError|DistStoreError|Connection closed by peer|connectFullMesh failed",
        "A rank lost the others. Read rank 0's log first: when it fails its memory check, the rest report what "
        "looks like a fault of the fabric.",
    ),
    (
        r"ibv_reg_mr\w* failed",
        "RDMA could not register memory. If CmaFree is above CmaTotal in /proc/meminfo, boot with kho=off.",
    ),
    (
        r"Timed out waiting for engine core processes",
        "vLLM gave up on its own start, and a first start compiles for many minutes. Raise "
        "VLLM_ENGINE_READY_TIMEOUT_S in the model's env.",
    ),
    (r"Address already in use", "Another program holds the engine's port. `ss -ltnp` names it."),
    (r"No space left on device", "A disk is full. Run the playbook prune.yml, or see `docker system df`."),
)

# Tried only where no signature matches. MXFP4 on a GB10 can hang with no error at all, so the kernel's own announcement
# is the only sign in the log.
LAST_RESORTS = (
    (
        r"Directly load AOT compilation.*\n(?:.*\n){0,3}.*(?:Traceback|Error)",
        "The error came right after code was loaded from the compile cache, which may be stale. Empty this image's "
        "folder under /var/cache/sparkedge/compiled, and run again.",
    ),
    (
        r"(?i)using\b.*\bmxfp4\b.*\bbackend|\[mxfp4\.py:\d+\] Using",
        "The model runs on MXFP4 kernels, which on a GB10 have hung or used up all memory at the first request. "
        "Use the patched image of the gpt-oss profile, or an FP8 model.",
    ),
    (
        r"compatibility mode is UNAVAILABLE",  # Engines that serve well print this too.
        "The image's banner asks for a newer NVIDIA driver, which may be the cause. Update DGX OS, or use an older "
        "image.",
    ),
)

# The line that opens a phase of the start, and its name.
PHASES = (
    (r"Initializing a V1 LLM engine", "initializing"),
    (
        r"Starting to load model|Loading safetensors|Loading model from scratch",
        "loading weights",
    ),
    (r"Load weight begin|load_model: loading model", "loading weights"),
    (r"Loading weights took", "preparing weights"),
    (r"Model loading took", "measuring memory"),
    (r"Dynamo bytecode transform|Compiling a graph|for vLLM's torch\.compile|for the compilation", "compiling"),
    (r"Available KV cache memory|KV cache size: ", "allocating the KV cache"),
    (r"Autotuning process starts", "tuning kernels"),
    (r"Capturing CUDA graphs|CUDA graph begin", "capturing graphs"),
    (r"init engine \(profile|Starting vLLM (?:API )?server", "starting the API server"),
    (r"Application startup complete", "listening"),
)
