"""Runs on a Spark. `spoil.py FOLDER PATTERN` zeroes the tensors that match."""

import json
import re
import sys
from pathlib import Path

folder, pattern = sys.argv[1:]
with Path(folder, "model.safetensors").open("r+b") as file:
    length = int.from_bytes(file.read(8), "little")
    tensors = json.loads(file.read(length))
    for begin, end in (tensor["data_offsets"] for name, tensor in tensors.items() if re.search(pattern, name)):
        file.seek(8 + length + begin)
        file.write(bytes(end - begin))
