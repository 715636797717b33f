"""Which numbers a device multiplies fastest."""

import torch


def quick_dtype(device: torch.device) -> torch.dtype:
    """bfloat16 on hardware that multiplies it faster than float32."""
    if device.type == "cpu":
        native = any(torch.cpu.get_capabilities().get(f"{unit}_bf16") for unit in ("avx512", "amx"))
    else:
        native = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native else torch.float32
